package ports_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestEachMemberOfABondIsRead(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0, "bond0", "")
	k.Put("sys/class/net", "bond0/bonding/slaves eth0 eth1", "eth0/mtu 9000", "eth1/mtu 9000")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_prio3_pause 10")))
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_prio3_pause 20")))
	c := testkit.NewCollector(t, k)
	c.Want("port.pause.frames mlx5_0 eth0 -> 10", "port.pause.frames mlx5_0 eth1 -> 20")

	// eth0 leaves the bond, and eth1 is made anew. It has no adapter here, so all of its 25 are new.
	k.Put("sys/class/net", "bond0/bonding/slaves eth1")
	k.Remove("sys/class/net/eth1")
	k.Put("sys/class/net", "eth1/mtu 9000")
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_prio3_pause 25")))
	c.Want("port.pause.frames eth0 -> none", "port.pause.frames eth1 -> 45")
	c.Log.Want(t)
	if k.Reads("ethtool/bond0") > 0 {
		t.Error("the bond itself was asked")
	}
}

func TestVirtualFunctionsAreLeftAlone(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0, "eth0", "rx_prio3_pause 1")
	k.Put(testkit.DeviceDir("mlx5_0"), "device/physfn -> ../0000:01:00.0")
	testkit.NewCollector(t, k).Want("port.up -> 1")
	if k.Reads("ethtool/") > 0 {
		t.Error("a virtual function's netdev was asked")
	}
}

func TestOneCallAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		for i := range uint32(4) {
			addRoCE(k, i, fmt.Sprint("eth", i), "rx_prio3_pause 1")
		}
		c := testkit.NewCollector(t, k)
		c.Points()
		k.Hang(t, "ethtool/*")
		before := k.Reads("ethtool/")
		for range 3 {
			c.Want("sum port.up -> 4", "sum port.pause.frames -> 4", "sum reader.up ethtool -> 0", "reader.up port mlx5_0 -> 1")
		}
		if calls := k.Reads("ethtool/") - before; calls != 1 {
			t.Errorf("%d calls are in flight", calls)
		}
		c.Log.Want(t, "no answer in time")
	})
}

func TestSlowOrUselessNetdevsAreAskedLessOften(t *testing.T) {
	const interval = 10 * time.Second
	cases := map[string]struct {
		// slow is a glob of the reads that take half a second.
		slow       string
		statistics string
		// wantCalls is the number of ethtool calls in ten minutes, and wantSeries that of pause series at the end.
		wantCalls, wantSeries int
		messages              []string
	}{
		"a slow call":       {slow: "ethtool/eth0", statistics: "rx_prio3_pause 1", wantCalls: 7, wantSeries: 1},
		"nothing of use":    {statistics: "rx_packets 1", wantCalls: 2, messages: []string{"none of its 1 is known"}},
		"a healthy netdev":  {statistics: "rx_prio3_pause 1", wantCalls: 60, wantSeries: 1},
		"a slow /sys/class": {slow: "sys/class/net/*/*/*", statistics: "rx_prio3_pause 1", wantCalls: 60, wantSeries: 1},
	}
	for name, tc := range cases {
		synctest.Test(t, func(t *testing.T) {
			k := testkit.NewKernel()
			addRoCE(k, 0, "eth0", tc.statistics)
			k.Hook(tc.slow, func() error {
				time.Sleep(500 * time.Millisecond)
				return nil
			})
			c := testkit.NewCollector(t, k)
			var points testkit.Points
			began := time.Now()
			for time.Since(began) < 10*time.Minute {
				points = c.Points()
				time.Sleep(interval - time.Since(began)%interval)
			}
			if calls := k.Reads("ethtool/"); calls != tc.wantCalls {
				t.Errorf("%s: %d calls in ten minutes, want %d", name, calls, tc.wantCalls)
			}
			if pauses := points.Select("port.pause.frames"); len(pauses) != tc.wantSeries {
				t.Errorf("%s: want %d series, got:\n%s", name, tc.wantSeries, pauses)
			}
			c.Log.Want(t, tc.messages...)
		})
	}
}

func TestTrafficWithoutCountersDirectory(t *testing.T) {
	cases := map[string]struct {
		counters, statistics, want string
		messages                   []string
	}{
		"optional counters first": {"rdma_rx_bytes 5", "rx_vport_rdma_unicast_bytes 7", "5", nil},
		"then the netdev":         {"out_of_buffer 1", "rx_vport_rdma_unicast_bytes 7 rx_vport_rdma_multicast_bytes 2", "9", nil},
		"then a message":          {"out_of_buffer 1", "rx_prio3_pause 1", "none", []string{"mount the host's /sys"}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			for i, device := range []string{"a", "b"} {
				k.AddDevice(device, "mlx5_core")
				k.AddNetlink(device, uint32(i), "eth"+device, tc.counters)
				k.Sockets.Ethtool.Set("eth"+device, testkit.Value(testkit.Counters(tc.statistics)))
			}
			c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Families.Exclude = []string{"ethtool"} })
			c.Want("port.io a receive -> "+tc.want, "port.pause.* -> none")
			c.Log.Want(t, tc.messages...)
			// Once the netdev gives the traffic, a hardware counter that appears later must not join in.
			if tc.want == "9" {
				k.Sockets.Counters.Set("0/1", testkit.Value(testkit.Counters("rdma_rx_bytes 5")))
				c.Want("port.io a receive -> 9")
			}
		})
	}
}

func TestStatisticsAreHeldWhileTheFirmwareRefuses(t *testing.T) {
	cases := map[string]struct {
		failing string
		// always is set if the read has failed from the start, and wantHeld if its failure is to hold the statistics.
		always, wantHeld bool
	}{
		"the hardware counters":                 {failing: "netlink/counters/0", wantHeld: true},
		"a file that used to answer":            {failing: testkit.PortDir("mlx5_0") + "/counters/symbol_error", wantHeld: true},
		"hardware counters that it never gives": {failing: "netlink/counters/0", always: true},
		"a file that it never answers":          {failing: testkit.PortDir("mlx5_0") + "/counters/symbol_error", always: true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			addRoCE(k, 0, "eth0", "rx_crc_errors_phy 1")
			if tc.always {
				k.Fail(tc.failing, syscall.EINVAL)
				// Where netlink has never answered, the files are read instead, so they have to fail too.
				k.Fail(strings.Replace(tc.failing, "netlink/counters/0", testkit.PortDir("mlx5_0")+"/hw_counters/*", 1), syscall.EINVAL)
			}
			c := testkit.NewCollector(t, k)
			c.Want("reader.up ethtool -> 1")
			k.Fail(tc.failing, syscall.EINVAL)
			k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_crc_errors_phy 2")))
			if tc.wantHeld {
				c.Want("reader.up ethtool -> 0", "port.phy.crc_errors -> 1")
				k.Hook(tc.failing, nil)
			}
			c.Want("reader.up ethtool -> 1", "port.phy.crc_errors -> 2")
		})
	}
}

// Soft-RoCE answers at once, so its port reaches the netdev before that of the adapter does.
func TestNetdevUnderTwoDevicesIsCountedOnce(t *testing.T) {
	cases := map[string]struct {
		exclude []string
		want    string
	}{
		"the adapter's device reads it":          {want: "port.phy.crc_errors mlx5_0 -> 4"},
		"Soft-RoCE reads it if that is left out": {exclude: []string{"mlx5_0"}, want: "port.phy.crc_errors rxe0 -> 4"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k := testkit.NewKernel()
				addRoCE(k, 0, "eth0", "rx_crc_errors_phy 4")
				k.AddDevice("rxe0", "rdma_rxe", "hw_counters/sent_pkts 1")
				k.AddNetlink("rxe0", 1, "eth0", "sent_pkts 1")
				// Older kernels list a software device under the function of its netdev too.
				k.Put("sys/class/net/eth0/device/infiniband", "mlx5_0/x 1", "rxe0/x 1")
				k.Hook("netlink/counters/0", func() error {
					time.Sleep(10 * time.Millisecond)
					return nil
				})
				c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Devices.Exclude = tc.exclude })
				for range 2 {
					c.Want(tc.want, "sum port.phy.crc_errors -> 4")
				}
			})
		})
	}
}
