package ports_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers"
)

func TestWhatIsNotUnderstoodIsSaid(t *testing.T) {
	for name, c := range map[string]struct {
		driver, files, failing string
		cause, remedy          string
		isProblem              bool
	}{
		"an unknown driver": {
			driver: "acme", files: "hw_counters/hw_rx_bytes_cnt 1\nhw_counters/hw_tx_bytes_cnt 2",
			cause: "its driver and its counters are unknown (hw_rx_bytes_cnt, hw_tx_bytes_cnt)", remedy: "otelrdma record --redact", isProblem: true,
		},
		"an unknown driver without counters": {driver: "acme", cause: "shows no counters", remedy: "mount the host's /sys", isProblem: true},
		"a known driver with other names": {
			driver: "erdma", files: "hw_counters/octets_in 1",
			cause: "names that are known for erdma (octets_in)", remedy: "otelrdma record --redact", isProblem: true,
		},
		"a known driver with one more name": {
			driver: "erdma", files: "hw_counters/rx_bytes_cnt 1\nhw_counters/novel 1", cause: "exported as gauges (novel)", remedy: "otelrdma record --redact",
		},
		"a kernel whose driver has no counters": {driver: "erdma", cause: "this erdma device shows no counters", remedy: "older kernels"},
		"a function that counts nothing":        {driver: "mlx4_core", files: "counters/port_rcv_data N/A (no PMA)", cause: "does not count it", remedy: "see its parent"},
		"a driver that refuses all its files": {
			driver: "qede", files: "counters/port_rcv_data 1", failing: "counters/*", cause: "the driver qedr does not count it", remedy: "netdev",
		},
		"software iWARP": {files: "../../node_desc Software iWARP stack", cause: "the driver siw does not count it", remedy: "netdev"},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddDevice("odd", c.driver, c.files)
			k.Fail(port+"/"+c.failing, syscall.EINVAL)
			collector := testkit.NewCollector(t, k)
			for range 3 {
				collector.Want("port.up -> 1", "reader.errors -> none")
			}
			messages := collector.Log.Take()
			if len(messages) != 1 || !strings.Contains(messages[0].Error(), c.cause) || !strings.Contains(messages[0].Error(), c.remedy) {
				t.Fatalf("want one message with %q and %q, got %v", c.cause, c.remedy, messages)
			}
			if isProblem := !errors.Is(messages[0], readers.ErrAbsent); isProblem != c.isProblem {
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

func TestStatisticsAreHeldWhileTheFirmwareRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		failing         string
		always, refuses bool
	}{
		"the hardware counters":                 {failing: "netlink/counters/0", refuses: true},
		"a file that used to answer":            {failing: testkit.PortDir("mlx5_0") + "/counters/symbol_error", refuses: true},
		"hardware counters that it never gives": {failing: "netlink/counters/0", always: true},
		"a file that it never answers":          {failing: testkit.PortDir("mlx5_0") + "/counters/symbol_error", always: true},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			addRoCE(k, 0, "eth0", "rx_crc_errors_phy 1")
			if c.always {
				k.Fail(c.failing, syscall.EINVAL)
				k.Fail(strings.Replace(c.failing, "netlink/counters/0", testkit.PortDir("mlx5_0")+"/hw_counters/*", 1), syscall.EINVAL)
			}
			collector := testkit.NewCollector(t, k)
			collector.Want("reader.up ethtool -> 1")
			k.Fail(c.failing, syscall.EINVAL)
			k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_crc_errors_phy 2")))
			if c.refuses {
				collector.Want("reader.up ethtool -> 0", "port.phy.crc_errors -> 1")
				k.Hook(c.failing, nil)
			}
			collector.Want("reader.up ethtool -> 1", "port.phy.crc_errors -> 2")
		})
	}
}

func TestTrafficThatWrapsAt32Bits(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "be2net", "counters/port_rcv_packets 4294967290")
	c := testkit.NewCollector(t, k)
	c.Points()
	k.Put(port, "counters/port_rcv_packets 4")
	c.Want("port.packets receive -> 4294967300")
}
