package ports_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers"
)

func TestWhatIsNotUnderstoodIsReported(t *testing.T) {
	cases := map[string]struct {
		driver, files, failing string
		cause, remedy          string
		isProblem              bool
	}{
		"an unknown driver": {
			driver: "acme",
			files: `hw_counters/hw_rx_bytes_cnt 1
				hw_counters/hw_tx_bytes_cnt 2`,
			cause:     "its driver and its counters are unknown (hw_rx_bytes_cnt, hw_tx_bytes_cnt)",
			remedy:    "otelrdma record --redact",
			isProblem: true,
		},
		"an unknown driver without counters": {
			driver:    "acme",
			cause:     "shows no counters",
			remedy:    "mount the host's /sys",
			isProblem: true,
		},
		"a known driver with other names": {
			driver:    "erdma",
			files:     "hw_counters/octets_in 1",
			cause:     "names that are known for erdma (octets_in)",
			remedy:    "otelrdma record --redact",
			isProblem: true,
		},
		"a known driver with one more name": {
			driver: "erdma",
			files: `hw_counters/rx_bytes_cnt 1
				hw_counters/novel 1`,
			cause:  "exported as gauges (novel)",
			remedy: "otelrdma record --redact",
		},
		"a kernel whose driver has no counters": {
			driver: "erdma",
			cause:  "this erdma device shows no counters",
			remedy: "older kernels",
		},
		"a function that counts nothing": {
			driver: "mlx4_core",
			files:  "counters/port_rcv_data N/A (no PMA)",
			cause:  "does not count it",
			remedy: "see its parent",
		},
		"a driver that refuses all its files": {
			driver:  "qede",
			files:   "counters/port_rcv_data 1",
			failing: "counters/*",
			cause:   "the driver qedr does not count it",
			remedy:  "netdev",
		},
		"software iWARP": {
			files:  "../../node_desc Software iWARP stack",
			cause:  "the driver siw does not count it",
			remedy: "netdev",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddDevice("odd", tc.driver, tc.files)
			k.Fail(oddPort+"/"+tc.failing, syscall.EINVAL)
			c := testkit.NewCollector(t, k)
			for range 3 {
				c.Want("port.up -> 1", "reader.errors -> none")
			}
			messages := c.Log.Take()
			if len(messages) != 1 || !strings.Contains(messages[0].Error(), tc.cause) || !strings.Contains(messages[0].Error(), tc.remedy) {
				t.Fatalf("want one message with %q and %q, got %v", tc.cause, tc.remedy, messages)
			}
			if isProblem := !errors.Is(messages[0], readers.ErrAbsent); isProblem != tc.isProblem {
				t.Errorf("a problem: %t", isProblem)
			}
		})
	}
}

func TestUnsupportedAdapterIsNamedBesideOthers(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.Put("sys/class", "cxi/cxi0/x 1", "cxi/cxi1/x 1")
	c := testkit.NewCollector(t, k)
	c.Points()
	c.Want("port.up -> 1")
	c.Log.Want(t, "HPE Slingshot: this adapter (cxi0, cxi1) is not supported")
}

func TestDoctorNamesAnExclusionThatMatchesNothing(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddMLX5("mlx5_1")
	for explain, messages := range map[bool][]string{false: nil, true: {`the exclusion "mlx5_.*": it matches no device`}} {
		c := testkit.NewCollector(t, k, func(c *collect.Config) {
			c.Explain = explain
			c.Devices.Exclude = []string{"mlx5_.*", "*_1"}
		})
		c.Want("sum port.up -> 1")
		c.Log.Want(t, messages...)
	}
}
