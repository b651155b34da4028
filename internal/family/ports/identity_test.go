package ports_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

func TestRecreatedDeviceKeepsItsTotals(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	c := testkit.NewCollector(t, k)
	c.Want("mlx5.out_of_buffer -> 7")
	k.Remove(testkit.DeviceDir("odd"))
	k.AddMLX5("odd")
	k.Put(oddPort, "hw_counters/out_of_buffer 2", "counters/port_xmit_data 1500", "counters/port_rcv_data 100")
	// The queue counter has started again, one of the adapter's has carried on, and another was reset.
	c.Want("mlx5.out_of_buffer -> 9", "port.io transmit -> 6000", "port.io receive -> 2400")
}

func TestDeviceRegisteredAnew(t *testing.T) {
	k := testkit.NewKernel()
	addresses := map[string]string{"a": "0000:01:00.0", "b": "0000:02:00.0"}
	register := func(packets map[string]int) {
		for device, count := range packets {
			k.Remove(testkit.DeviceDir(device))
			k.AddMLX5(device)
			k.Put(testkit.DeviceDir(device), "device/uevent PCI_SLOT_NAME="+addresses[device])
			k.Put(testkit.PortDir(device), fmt.Sprint("counters/port_rcv_packets ", count), fmt.Sprint("hw_counters/np_cnp_sent ", count))
		}
	}
	register(map[string]int{"a": 5000, "b": 90000})
	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Families.Include = []string{"port", "mlx5"} })
	c.Want("port.packets a receive -> 5000", "mlx5.out_of_buffer a -> 7")

	// The adapter's counters carry on, and the queue counters are new.
	register(map[string]int{"a": 5010})
	c.Want("port.packets a receive -> 5010", "mlx5.np_cnp_sent a -> 5010", "mlx5.out_of_buffer a -> 14")

	// The driver hands the names out in another order.
	addresses["a"], addresses["b"] = addresses["b"], addresses["a"]
	register(map[string]int{"a": 90000, "b": 5010})
	c.Want("port.packets a receive -> 5010", "port.packets b receive -> 90000")

	// The firmware was reset.
	register(map[string]int{"a": 6000})
	c.Want("port.packets a receive -> 11010")
}

func TestFlapsCountAfterARename(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0, "eth0", "link_down_events_phy 0")
	c := testkit.NewCollector(t, k)
	c.Points()
	k.Move(testkit.DeviceDir("mlx5_0"), "rocep1")
	k.Sockets.Devices.Set(recording.All, testkit.Value([]nldev.Device{{Name: "rocep1"}}))
	c.Points()
	for flaps := 1; flaps <= 3; flaps++ {
		k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(fmt.Sprint("link_down_events_phy ", flaps))))
		for _, state := range []uint8{rdma.StateDown, rdma.StateActive} {
			k.Sockets.Status.Set("0/1", testkit.Value(nldev.Status{State: state, Netdev: "eth0"}))
			c.Want(fmt.Sprint("port.phy.link_down_events rocep1 -> ", flaps))
		}
	}
}

func TestCongestionOfOtherMembersIsNotCountedAgain(t *testing.T) {
	k := testkit.NewKernel()
	register := func(notifications int) {
		k.Remove(testkit.DeviceDir("a"))
		k.AddMLX5("a")
		k.Put(testkit.DeviceDir("a"), "device/net/eth0/mtu 9000")
		k.Put(testkit.PortDir("a"), fmt.Sprint("hw_counters/np_cnp_sent ", notifications))
	}
	register(100)
	c := testkit.NewCollector(t, k)
	c.Want("mlx5.np_cnp_sent -> 100")

	// The other member has sent 900 in its time, and the bond's device gives the sum.
	k.Put("sys/class/net", "eth0/master -> ../bond0")
	register(1000)
	c.Want("mlx5.np_cnp_sent -> 100")
	k.Put(testkit.PortDir("a"), "hw_counters/np_cnp_sent 1005")
	c.Want("mlx5.np_cnp_sent -> 105")

	k.Remove("sys/class/net/eth0/master")
	register(105)
	c.WantConfirmed("mlx5.np_cnp_sent -> 105")
}

// kernelWithFunctions is a kernel in which the named devices and netdevs have a PCI function. The ID of that function stays
// the same when they are made anew.
type kernelWithFunctions struct {
	*testkit.Kernel
	functions map[string]uint64
}

func (k kernelWithFunctions) Identify(path string) (uint64, error) {
	for device, id := range k.functions {
		if strings.HasSuffix(path, "/"+device+"/device/.") {
			return id, nil
		}
	}
	return k.Kernel.Identify(path)
}

// A fall at a new registration is a reset. Taken for a wrap, it would invent up to 2^31 events.
func TestNarrowCounterThatStartsAgainHasNotWrapped(t *testing.T) {
	k := kernelWithFunctions{Kernel: testkit.NewKernel(), functions: map[string]uint64{"odd": 1001, "eth0": 1001}}
	register := func(value int) {
		k.Remove(testkit.DeviceDir("odd"))
		k.Remove("sys/class/net/eth0")
		k.AddDevice("odd", "mlx4_core", "counters/port_rcv_data 1", fmt.Sprint("hw_counters/rq_num_oos ", value), "link_layer Ethernet", "gid_attrs/ndevs/0 eth0")
		k.Put("sys/class/net/eth0", "mtu 9000")
		k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(fmt.Sprint("rx_crc_errors ", value))))
	}
	c := testkit.NewCollector(t, k)
	steps := []struct{ reading, total int }{{3_000_000_000, 3_000_000_000}, {5, 3_000_000_005}, {7, 3_000_000_007}}
	for _, step := range steps {
		register(step.reading)
		c.Want(fmt.Sprint("port.out_of_sequence -> ", step.total), fmt.Sprint("port.phy.crc_errors -> ", step.total))
	}
}

func TestMembersOfABondSwapNames(t *testing.T) {
	k := kernelWithFunctions{Kernel: testkit.NewKernel(), functions: map[string]uint64{"mlx5_0": 1001, "eth0": 1001, "eth1": 1002}}
	k.AddMLX5("mlx5_0")
	k.AddNetlink("mlx5_0", 0, "bond0", "out_of_buffer 1")
	k.Put("sys/class/net", "bond0/bonding/slaves eth0 eth1", "eth0/mtu 9000", "eth1/mtu 9000")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_crc_errors_phy 5000")))
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_crc_errors_phy 90000")))
	c := testkit.NewCollector(t, k)
	c.Want("sum port.phy.crc_errors -> 95000")

	k.Move("sys/class/net/eth0", "spare")
	k.Move("sys/class/net/eth1", "eth0")
	k.Move("sys/class/net/spare", "eth1")
	k.functions["eth0"], k.functions["eth1"] = 1002, 1001
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_crc_errors_phy 90000")))
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_crc_errors_phy 5000")))
	c.WantConfirmed("sum port.phy.crc_errors -> 95000")
}
