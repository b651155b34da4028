package ports_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func addRoCE(k *testkit.Kernel, index uint32, netdev, statistics string) {
	name := fmt.Sprint("mlx5_", index)
	k.AddMLX5(name)
	k.AddNetlink(name, index, netdev, "out_of_buffer 1")
	k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters(statistics)))
}

func TestOnlyChosenStatistics(t *testing.T) {
	k := testkit.NewKernel()
	statistics := "rx_global_pause 3 tx_prio7_pause_duration 250 outbound_pci_stalled_wr 35 rx_bits_phy 8000 rx_vport_rdma_unicast_bytes 1"
	for queue := range 669 {
		statistics += fmt.Sprintf(" rx%d_packets 1", queue)
	}
	addRoCE(k, 0, "eth0", statistics)
	points := testkit.NewCollector(t, k).Points()
	points.Want(t, `
		port.pause.frames eth0 receive -> 3
		port.pause.time priority=7 transmit -> 0.00025
		device.pcie.stall.utilization write -> 0.35
		port.phy.received_bits -> 8000
		port.io receive -> 2000
		reader.up ethtool mlx5_0 -> 1`)
	if count := len(points.Select("* interface.name=eth0")); count != 5 { // with rdma.port.info
		t.Errorf("%d series for the netdev", count)
	}
}

func TestBond(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0, "bond0", "")
	k.Put("sys/class/net", "bond0/bonding/slaves eth0 eth1", "eth0/mtu 9000", "eth1/mtu 9000")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_prio3_pause 10")))
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_prio3_pause 20")))
	c := testkit.NewCollector(t, k)
	c.Want("port.pause.frames mlx5_0 eth0 -> 10", "port.pause.frames mlx5_0 eth1 -> 20")
	k.Put("sys/class/net", "bond0/bonding/slaves eth1")
	k.Remove("sys/class/net/eth1")
	k.Put("sys/class/net", "eth1/mtu 9000")
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_prio3_pause 25")))
	c.Want("port.pause.frames eth0 -> none", "port.pause.frames eth1 -> 45")
	if c.Log.Want(t); k.Reads("ethtool/bond0") > 0 {
		t.Error("the bond itself was asked")
	}
}

func TestVirtualFunctionsAreLeftAlone(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0, "eth0", "rx_prio3_pause 1")
	k.Put(testkit.DeviceDir("mlx5_0"), "device/physfn -> ../0000:01:00.0")
	if testkit.NewCollector(t, k).Want("port.up -> 1"); k.Reads("ethtool/") > 0 {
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

func TestSlowNetdevsRest(t *testing.T) {
	for name, c := range map[string]struct {
		slow        string
		statistics  string
		calls, ends int
		messages    []string
	}{
		"a slow call":       {"ethtool/eth0", "rx_prio3_pause 1", 7, 1, nil},
		"nothing of use":    {"", "rx_packets 1", 2, 0, []string{"none of its 1 is known"}},
		"a healthy netdev":  {"", "rx_prio3_pause 1", 60, 1, nil},
		"a slow /sys/class": {"sys/class/net/*/*/*", "rx_prio3_pause 1", 60, 1, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			k := testkit.NewKernel()
			addRoCE(k, 0, "eth0", c.statistics)
			k.Hook(c.slow, func() error {
				time.Sleep(500 * time.Millisecond)
				return nil
			})
			collector := testkit.NewCollector(t, k)
			var points testkit.Points
			for began := time.Now(); time.Since(began) < 10*time.Minute; time.Sleep(10*time.Second - time.Since(began)%(10*time.Second)) {
				points = collector.Points()
			}
			if calls := k.Reads("ethtool/"); calls != c.calls || len(points.Select("port.pause.frames")) != c.ends {
				t.Errorf("%s: %d calls in ten minutes, want %d\n%s", name, calls, c.calls, points.Select("port.pause.*"))
			}
			collector.Log.Want(t, c.messages...)
		})
	}
}

func TestTrafficWithoutCountersDirectory(t *testing.T) {
	for name, c := range map[string]struct {
		counters, statistics, want string
		messages                   []string
	}{
		"optional counters first": {"rdma_rx_bytes 5", "rx_vport_rdma_unicast_bytes 7", "5", nil},
		"then the netdev":         {"out_of_buffer 1", "rx_vport_rdma_unicast_bytes 7 rx_vport_rdma_multicast_bytes 2", "9", nil},
		"then a message":          {"out_of_buffer 1", "rx_prio3_pause 1", "none", []string{"mount the host's /sys"}},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			for i, device := range []string{"a", "b"} {
				k.AddDevice(device, "mlx5_core")
				k.AddNetlink(device, uint32(i), "eth"+device, c.counters)
				k.Sockets.Ethtool.Set("eth"+device, testkit.Value(testkit.Counters(c.statistics)))
			}
			collector := testkit.NewCollector(t, k, func(c *collect.Config) { c.Families.Exclude = []string{"ethtool"} })
			collector.Want("port.io a receive -> "+c.want, "port.pause.* -> none")
			collector.Log.Want(t, c.messages...)
			if c.want == "9" { // a second source must not join in
				k.Sockets.Counters.Set("0/1", testkit.Value(testkit.Counters("rdma_rx_bytes 5")))
				collector.Want("port.io a receive -> 9")
			}
		})
	}
}

func TestEthtoolCaptures(t *testing.T) {
	for file, want := range map[string]string{
		"ethq-mlx5-ethtool/ethtool-S.txt": `
			port.priority.io priority=0 receive -> 2202570777997
			port.priority.packets priority=0 transmit -> 896117891
			sum port.priority.io transmit -> 2662454044895
			device.pcie.signal_integrity_errors transmit -> 34
			port.pause.frames receive -> 0
			port.pause.time transmit -> 0
			port.phy.corrected_bits -> 0
			port.phy.received_bits -> none
			port.phy.module_events high_temp -> 0
			port.netdev.out_of_buffer -> 0`,
		"amd-ionic/ethtool-S-pf.txt": `
			port.pause.frames transmit -> 0
			port.pause.time receive -> 9 points
			port.pause.time transmit -> 8 points
			port.phy.crc_errors -> 0
			port.phy.discards -> 0
			port.priority.* -> none`,
		"amd-ionic/ethtool-S-vf.txt": "port.pause.time priority=7 transmit -> 0",
	} {
		content, err := os.ReadFile(testkit.Capture(t, file))
		if err != nil {
			t.Fatal(err)
		}
		k := testkit.NewKernel()
		addRoCE(k, 0, "eth0", strings.Replace(string(content), "NIC statistics:", "", 1))
		testkit.NewCollector(t, k).Want(want)
	}
}
