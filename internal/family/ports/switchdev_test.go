package ports_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// The lab has switchdev mode on the real driver. These tests are for the hosts that it cannot build.

// addSwitch adds the device sw in switchdev mode. ownNetdev is the netdev of its own function. Each port is given as
// "netdev:phys_port_name", or as "" if it is unused. Port n has n CRC errors and a speed of n times 100 Gb/s.
func addSwitch(k *testkit.Kernel, ownNetdev string, ports ...string) {
	k.Put(testkit.DeviceDir("sw"), "device/driver -> mlx5_core", "hw_counters/out_of_buffer 0", "device/net/"+ownNetdev+"/mtu 9000")
	k.Sockets.Devices.Set(recording.All, testkit.Value([]nldev.Device{{Name: "sw", Index: 1}}))
	for i, attached := range ports {
		number := i + 1
		k.Put(fmt.Sprint(testkit.DeviceDir("sw"), "/ports/", number),
			"link_layer Ethernet", "rate 100 Gb/sec (4X EDR)", "counters/port_rcv_data 25", "counters/link_downed 2")
		key := fmt.Sprint("1/", number)
		status := nldev.Status{State: rdma.StateDown, PhysicalState: rdma.PhysicalStateDisabled}
		if netdev, portName, used := strings.Cut(attached, ":"); used {
			status = nldev.Status{State: rdma.StateActive, PhysicalState: rdma.PhysicalStateLinkUp, Netdev: netdev}
			k.Put("sys/class/net/"+netdev, "phys_port_name "+portName, fmt.Sprint("speed ", number*100_000))
			k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters(fmt.Sprint("rx_crc_errors_phy ", number))))
		}
		k.Sockets.Status.Set(key, testkit.Value(status))
		k.Sockets.Counters.Set(key, testkit.Value(testkit.Counters("vport_rx_write_requests 0 vport_out_of_buffer 7")))
	}
}

func TestUplinkIsFoundWhereverItIs(t *testing.T) {
	c := testkit.NewCollector(t, testkit.Case(t, "switchdev-uplink-last.jsonl"))
	c.Want(`
		port.io number=4 receive -> 8000
		sum port.io receive -> 8000
		port.phy.crc_errors number=4 up0 -> 4
		sum port.phy.crc_errors -> 4
		port.up number=4 -> 1
		port.info number=4 representor=true -> none
		sum port.info representor=true -> 3
		port.hw_counter number=1 -> none
		port.hw_counter number=4 -> none
		port.hw_counter number=2 vport_out_of_buffer -> 0
		port.speed number=1 -> none`)
	c.Log.Want(t)
}

func TestSeveralUplinksOnOneDevice(t *testing.T) {
	k := testkit.NewKernel()
	// The names of the netdevs say the opposite of what they are.
	addSwitch(k, "rep3", "p0:c1pf0", "rep1:p1", "", "rep3:p0", "p1:pf1sf88", "rep2:p2s1")
	c := testkit.NewCollector(t, k)
	c.Want(`
		port.io number=4 receive -> 100
		sum port.io receive -> 100
		sum port.link_downed -> 2
		port.phy.crc_errors number=2 -> 2
		port.phy.crc_errors number=4 -> 4
		port.phy.crc_errors number=6 -> 6
		sum port.phy.crc_errors -> 12
		port.speed number=2 -> 25000000000
		port.speed number=6 -> 75000000000
		sum port.info representor=true -> 3
		sum port.hw_counter vport_out_of_buffer -> 14`)
	c.Points()
	if reads := k.Reads("phys_port_name"); reads != 5 {
		t.Errorf("%d reads that take the RTNL lock, want one for each netdev", reads)
	}
	c.Log.Want(t)
}

func TestUplinkThatCannotBeIdentified(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "", "eth1:pf0vf0", "eth0:p0")
	k.Fail("sys/class/net/*/phys_port_name", syscall.EOPNOTSUPP)
	c := testkit.NewCollector(t, k)
	c.Want("sum port.io receive -> 100", "port.phy.* -> none", "port.info number=3 representor=true -> none")
	c.Log.Want(t, "no port has a netdev that calls itself a physical port")
}

func TestRolesSurviveAFailure(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "", "eth0:p0")
	c := testkit.NewCollector(t, k)
	c.Want("port.io number=2 receive -> 100")
	k.Sockets.Status.Set("1/1", recording.Failure[nldev.Status](syscall.EIO))
	c.Want("port.io number=2 receive -> 100", "sum port.io receive -> 100", "port.up number=2 -> 1")
	c.Log.Want(t, "state of sw port 1")
}

func TestOnePortThatFailsCostsOnlyItself(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "eth1:pf0vf0", "eth0:p0")
	k.Sockets.Status.Set("1/1", recording.Failure[nldev.Status](syscall.EIO))
	testkit.NewCollector(t, k).Want("port.io number=2 receive -> 100", "sum port.io receive -> 100", "port.up number=2 -> 1")
}

func TestTrafficWaitsForAnUplinkThatFails(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "eth1:pf0vf0", "eth0:p0")
	healthy := k.Sockets.Status["1/2"]
	k.Sockets.Status.Set("1/2", recording.Failure[nldev.Status](syscall.EIO))
	k.Fail(testkit.DeviceDir("sw")+"/ports/2/*state", syscall.EIO)
	c := testkit.NewCollector(t, k)
	c.Want("port.io -> none", "reader.up port sw -> 0")
	k.Sockets.Status.Set("1/2", healthy)
	c.Want("port.io number=2 receive -> 100", "reader.up port sw -> 1")
}

func TestNewRepresentorDoesNotHoldUpTheTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		addSwitch(k, "eth0", "", "eth0:p0")
		c := testkit.NewCollector(t, k)
		c.Want("port.io receive -> 100", "port.hw_counter -> none")
		addSwitch(k, "eth0", "eth1:pf0vf0", "eth0:p0")
		release := k.Hang(t, "sys/class/net/eth1/phys_port_name") // This is what happens while something holds the RTNL lock.
		for words := 26; words < 29; words++ {
			k.Put(testkit.DeviceDir("sw")+"/ports/2", fmt.Sprint("counters/port_rcv_data ", words))
			c.Want(fmt.Sprint("port.io receive -> ", 4*words), "port.up number=2 -> 1", "device.info -> 1")
		}
		release()
		synctest.Wait()
		c.Want("port.info number=1 eth1 representor=true -> 1", "port.hw_counter vport_out_of_buffer -> 7")
	})
}

func TestUplinkInAnotherNamespaceIsNotTakenForUnusedWhenItGoesDown(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "", "", "")
	k.Sockets.Status.Set("1/3", testkit.Value(nldev.Status{State: rdma.StateActive, PhysicalState: rdma.PhysicalStateLinkUp}))
	c := testkit.NewCollector(t, k)
	c.Want("port.io number=1 receive -> 100", "port.info representor=true number=2 -> 1", "sum port.info representor=true -> 1")
	k.Sockets.Status.Set("1/3", testkit.Value(nldev.Status{State: rdma.StateDown, PhysicalState: rdma.PhysicalStateDisabled}))
	c.Want("port.up number=3 -> 0", "sum port.info representor=true -> 1")
}

// Release 0.1.0 recorded this host, and these are the points that it gave. It asked no netdev what it is.
func TestSwitchRecordedByTheFirstRelease(t *testing.T) {
	c := testkit.NewCollector(t, testkit.Case(t, "switchdev-by-0.1.0.jsonl"))
	c.Want("port.io number=1 receive -> 8000", "port.phy.crc_errors number=1 -> 4", "sum port.info representor=true -> 3", "sum port.hw_counter -> 0")
	c.Log.Want(t, "record the host anew")
}
