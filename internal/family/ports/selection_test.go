package ports_test

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestWhatIsExcludedIsNotRead(t *testing.T) {
	cases := map[string]func(*collect.Config){
		"infiniband/odd":   func(c *collect.Config) { c.Devices = collect.Filter{Include: []string{"*"}, Exclude: []string{"o*"}} },
		"symbol_error":     func(c *collect.Config) { c.Metrics.Exclude = []string{"rdma.port.symbol_error"} },
		"rx_write":         func(c *collect.Config) { c.Families.Exclude = []string{"mlx5"} },
		"/counters":        func(c *collect.Config) { c.Families.Include = []string{"mlx5"} },
		"state":            func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.io"} },
		"sys/class/infini": func(c *collect.Config) { c.Families.Include = []string{"rds"} },
		"odd/hw_counters":  testkit.Everything,
	}
	for untouched, option := range cases {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		k.AddMLX5("healthy")
		k.Put(testkit.DeviceDir("odd"), "hw_counters/x 1")
		testkit.NewCollector(t, k, option).Points()
		if reads := k.Reads(untouched); reads > 0 {
			t.Errorf("%s was read %d times", untouched, reads)
		}
	}
}

func TestEssentialPreset(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.AddNetlink("odd", 1, "eth0", "out_of_buffer 1 roce_adp_retrans 1 np_ecn_marked_roce_packets 1 local_ack_timeout_err 1")
	k.Put(oddPort, "counters/port_rcv_errors 65535", "counters/port_xmit_discards 0", "counters/port_xmit_wait 0")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_prio3_pause 1")))
	points := testkit.NewCollector(t, k, func(c *collect.Config) { c.Essential = true }).Points()
	if len(points) != 15 || strings.Contains(points.String(), "rdma.mlx5") {
		t.Errorf("%d series for one port:\n%s", len(points), points)
	}
}

func TestSaturationOfCountersThatAreNotSelected(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "", "counters/link_downed 255")
	testkit.NewCollector(t, k, func(c *collect.Config) { c.Metrics.Include = []string{"*.saturated", "rdma.port.io"} }).Want("port.* link_downed -> 1")
}
