package ports_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The lab has bonds, virtual functions and switchdev mode on the real driver. Here are the hosts that it cannot build.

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

// addSwitch adds a device in switchdev mode. Each port is "netdev:phys_port_name", or "" if it is unused.
func addSwitch(k *testkit.Kernel, ownNetdev string, ports ...string) {
	k.Put(testkit.DeviceDir("sw"), "device/driver -> mlx5_core", "hw_counters/out_of_buffer 0", "device/net/"+ownNetdev+"/mtu 9000")
	k.Sockets.Devices.Set(recording.All, testkit.Value([]nldev.Device{{Name: "sw", Index: 1}}))
	for i, attached := range ports {
		number := i + 1
		k.Put(fmt.Sprint(testkit.DeviceDir("sw"), "/ports/", number), "link_layer Ethernet", "rate 100 Gb/sec (4X EDR)", "counters/port_rcv_data 25", "counters/link_downed 2")
		key, status := fmt.Sprint("1/", number), nldev.Status{State: 1, PhysicalState: 3}
		if netdev, portName, used := strings.Cut(attached, ":"); used {
			status = nldev.Status{State: 4, PhysicalState: 5, Netdev: netdev}
			k.Put("sys/class/net/"+netdev, "phys_port_name "+portName, fmt.Sprint("speed ", number*100_000))
			k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters(fmt.Sprint("rx_crc_errors_phy ", number))))
		}
		k.Sockets.Status.Set(key, testkit.Value(status))
		k.Sockets.Counters.Set(key, testkit.Value(testkit.Counters("vport_rx_write_requests 0 vport_out_of_buffer 7")))
	}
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

func TestUplinkThatCannotBeTold(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "", "eth1:pf0vf0", "eth0:p0")
	k.Fail("sys/class/net/*/phys_port_name", syscall.EOPNOTSUPP)
	c := testkit.NewCollector(t, k)
	c.Want("sum port.io receive -> 100", "port.phy.* -> none", "port.info number=3 representor=true -> none")
	c.Log.Want(t, "no port has a netdev that calls itself a physical port")
}

func TestRolesStandThroughAFailure(t *testing.T) {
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
		release := k.Hang(t, "sys/class/net/eth1/phys_port_name") // as when something holds the RTNL lock
		for words := 26; words < 29; words++ {
			k.Put(testkit.DeviceDir("sw")+"/ports/2", fmt.Sprint("counters/port_rcv_data ", words))
			c.Want(fmt.Sprint("port.io receive -> ", 4*words), "port.up number=2 -> 1", "device.info -> 1")
		}
		release()
		synctest.Wait()
		c.Want("port.info number=1 eth1 representor=true -> 1", "port.hw_counter vport_out_of_buffer -> 7")
	})
}

func TestUplinkOutOfSightIsNotTakenForUnusedWhenItGoesDown(t *testing.T) {
	k := testkit.NewKernel()
	addSwitch(k, "eth0", "", "", "")
	k.Sockets.Status.Set("1/3", testkit.Value(nldev.Status{State: 4, PhysicalState: 5}))
	c := testkit.NewCollector(t, k)
	c.Want("port.io number=1 receive -> 100", "port.info representor=true number=2 -> 1", "sum port.info representor=true -> 1")
	k.Sockets.Status.Set("1/3", testkit.Value(nldev.Status{State: 1, PhysicalState: 3}))
	c.Want("port.up number=3 -> 0", "sum port.info representor=true -> 1")
}

// Release 0.1.0 recorded this host, and these are the points that it gave. It asked no netdev what it is.
func TestSwitchRecordedByTheFirstRelease(t *testing.T) {
	c := testkit.NewCollector(t, testkit.Case(t, "switchdev-by-0.1.0.jsonl"))
	c.Want("port.io number=1 receive -> 8000", "port.phy.crc_errors number=1 -> 4", "sum port.info representor=true -> 3", "sum port.hw_counter -> 0")
	c.Log.Want(t, "record the host anew")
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
		for _, state := range []uint8{1, 4} {
			k.Sockets.Status.Set("0/1", testkit.Value(nldev.Status{State: state, Netdev: "eth0"}))
			c.Want(fmt.Sprint("port.phy.link_down_events rocep1 -> ", flaps))
		}
	}
}

func TestBondHasItsOwnSpeed(t *testing.T) {
	c := testkit.NewCollector(t, testkit.Case(t, "bond-speed.jsonl"))
	c.Want("port.speed -> 50000000000", "port.io transmit -> 45000000000", "port.phy.crc_errors eth0 -> 1", "port.phy.crc_errors eth1 -> 2",
		"port.member.speed eth1 -> 25000000000")
	c.Log.Want(t)
}

func TestMemberStandsForItsBond(t *testing.T) {
	const bond = "port.speed -> 25000000000\nport.info bond0 -> 1\nsum port.phy.crc_errors -> 30"
	const alone = "port.speed number=1 -> 12500000000\nport.info eth0 -> 1\nsum port.phy.crc_errors -> 10"
	for name, c := range map[string]struct {
		dir, files, want string
	}{
		"bonded in hardware":              {want: bond},
		"both on the device's function":   {"sys/class/net/eth1", "device/infiniband/mlx5_0/x 1", bond},
		"the other has a device":          {"sys/class/net/eth1", "device/infiniband/mlx5_1/x 1", alone},
		"the other has another driver":    {"sys/class/net/eth1", "device/driver -> igb", alone},
		"the device has a port for each":  {testkit.DeviceDir("mlx5_0"), "ports/2/counters/port_rcv_data 1", alone},
		"the master is a bridge or a VRF": {"sys/class/net/eth0", "master -> ../br0", alone},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			addRoCE(k, 0, "eth0", "rx_crc_errors_phy 10")
			k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_crc_errors_phy 20")))
			k.Put("sys/class/net", "bond0/bonding/slaves eth1 eth0", "bond0/speed 200000", "br0/lower_eth0/x 1", "br0/lower_eth1/x 1",
				"eth0/master -> ../bond0", "eth0/speed 100000", "eth0/device/driver -> mlx5_core", "eth1/device/driver -> mlx5_core")
			k.Put(c.dir, c.files)
			testkit.NewCollector(t, k).Want(c.want)
		})
	}
}

func TestEthernetPortGoesByItsNetdev(t *testing.T) {
	for name, c := range map[string]struct {
		driver, files, want string
		messages            []string
	}{
		"a speed that InfiniBand lacks": {files: "speed 1000", want: "port.speed -> 125000000"},
		"200 Gb/s a lane":               {files: "speed 800000", want: "port.speed -> 100000000000"},
		"no speed":                      {files: "speed -1", want: "port.speed -> none"},
		"no speed, without its sign":    {files: "speed 4294967295", want: "port.speed -> none"},
		"a copy without the netdev":     {want: "port.speed -> 12500000000"},
		"a garbled speed":               {files: "speed fast", want: "port.speed -> none", messages: []string{`found "fast"`}},
		"active without a link":         {files: "operstate down", want: "port.up -> 0\nport.state -> 1"},
		"a netdev that does not say":    {files: "operstate unknown", want: "port.up -> 1"},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddDevice("odd", "erdma")
			k.AddNetlink("odd", 1, "eth0", "rx_bytes_cnt 1")
			k.Put("sys/class/net/eth0", c.files)
			collector := testkit.NewCollector(t, k)
			collector.Want(c.want)
			collector.Log.Want(t, c.messages...)
		})
	}
}

func TestSubDeviceCountsNothingTwice(t *testing.T) {
	const want = `
		port.* smi0 -> none
		sum port.up -> 1
		device.info device.name=smi0 virtual=true parent.name=mlx5_0 -> 1
		device.info device.name=mlx5_0 virtual=false -> 1`
	testkit.NewCollector(t, testkit.Case(t, "smi-planes.jsonl")).Want(want, "sum port.io transmit -> 16000")

	// Netlink's word counts, whatever the files look like.
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddMLX5("smi0")
	k.Sockets.Devices.Set(recording.All, testkit.Value([]nldev.Device{{Name: "mlx5_0", Index: 1}, {Name: "smi0", Index: 2, Parent: "mlx5_0"}}))
	testkit.NewCollector(t, k).Want(want, "sum port.io transmit -> 4000")
}

func TestSecondDeviceOnAFunctionIsNotAlwaysASubDevice(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("a")
	k.AddDevice("soft", "mlx5_core", "link_layer Ethernet")
	k.AddDevice("elsewhere", "mlx5_core")
	k.Put("sys/class/infiniband", "a/device/uevent PCI_SLOT_NAME=0000:17:00.0", "soft/device/uevent PCI_SLOT_NAME=0000:17:00.0",
		"elsewhere/device/uevent PCI_SLOT_NAME=0000:17:00.1")
	testkit.NewCollector(t, k).Want("sum port.up -> 3", "device.info virtual=true -> none")
}

func TestScalableFunctionIsVirtual(t *testing.T) {
	testkit.NewCollector(t, testkit.Case(t, "scalable-function.jsonl")).
		Want("device.info mlx5_2 virtual=true -> 1", "port.io mlx5_2 receive -> 8000", "port.phy.* mlx5_2 -> none", "port.phy.crc_errors mlx5_0 -> 5")

	// Its parent is the PCI function above it.
	k := testkit.NewKernel()
	const function = "devices/pci0000:16/0000:17:00.0"
	k.Put("sys/"+function, "uevent PCI_SLOT_NAME=0000:17:00.0", "infiniband/mlx5_0/x 1", "mlx5_core.sf.2/sfnum 88",
		"mlx5_core.sf.2/infiniband/mlx5_2/device -> ../../../mlx5_core.sf.2")
	k.Put("sys/class/infiniband", "mlx5_2 -> ../../"+function+"/mlx5_core.sf.2/infiniband/mlx5_2")
	testkit.NewCollector(t, host.OpenDirectory(k.Tree(t, nil))).Want("device.info virtual=true parent.name=mlx5_0 parent.pci_address=0000:17:00.0 -> 1")
}

func TestPCIePath(t *testing.T) {
	gen := func(current, most, width int) testkit.PCIeDevice {
		return testkit.PCIeDevice{Current: [2]int{current, width}, Max: [2]int{most, 16}}
	}
	for name, c := range map[string]struct {
		devices                          []testkit.PCIeDevice
		speed, maxSpeed, width, maxWidth string
	}{
		"a newer card than its slot":   {[]testkit.PCIeDevice{gen(16, 16, 16), gen(16, 32, 16)}, "16000000000", "16000000000", "16", "16"},
		"a slow link above a switch":   {[]testkit.PCIeDevice{gen(8, 32, 8), gen(8, 32, 8), gen(32, 32, 16), gen(32, 32, 16)}, "8000000000", "32000000000", "8", "16"},
		"a switch's own ports":         {[]testkit.PCIeDevice{gen(32, 32, 16), gen(32, 32, 16), gen(16, 32, 16), gen(16, 16, 16)}, "16000000000", "16000000000", "16", "16"},
		"a hidden slot above a switch": {[]testkit.PCIeDevice{gen(32, 32, 16), gen(32, 32, 8), gen(32, 32, 8)}, "32000000000", "32000000000", "8", "16"},
		"lost lanes below a narrow link": {
			[]testkit.PCIeDevice{{Current: [2]int{32, 8}, Max: [2]int{32, 8}}, gen(32, 32, 8), gen(16, 32, 8), gen(16, 16, 8)}, "16000000000", "16000000000", "8", "16",
		},
		"a hidden slot": {[]testkit.PCIeDevice{gen(16, 32, 16)}, "16000000000", "none", "16", "none"},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range c.devices {
				c.devices[i].Address = fmt.Sprintf("0000:%02d:00.0", i)
			}
			own := c.devices[len(c.devices)-1]
			testkit.NewCollector(t, testkit.BehindPCIe(t, c.devices...)).Want(
				"device.pcie.path.speed -> "+c.speed, "device.pcie.path.max_speed -> "+c.maxSpeed,
				"device.pcie.path.width -> "+c.width, "device.pcie.path.max_width -> "+c.maxWidth,
				fmt.Sprintf("device.pcie.link.speed -> %d000000000", own.Current[0]), fmt.Sprintf("device.pcie.link.max_speed -> %d000000000", own.Max[0]))
		})
	}
}

// withFunction gives devices and netdevs a function whose ID outlasts them.
type withFunction struct {
	*testkit.Kernel
	functions map[string]uint64
}

func (k withFunction) Identify(path string) (uint64, error) {
	for device, id := range k.functions {
		if strings.HasSuffix(path, "/"+device+"/device/.") {
			return id, nil
		}
	}
	return k.Kernel.Identify(path)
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

// A fall at a new registration is a reset. Taken for a wrap, it would invent up to 2^31 events.
func TestNarrowCounterThatStartsAgainHasNotWrapped(t *testing.T) {
	k := withFunction{testkit.NewKernel(), map[string]uint64{"odd": 1001, "eth0": 1001}}
	register := func(value int) {
		k.Remove(testkit.DeviceDir("odd"))
		k.Remove("sys/class/net/eth0")
		k.AddDevice("odd", "mlx4_core", "counters/port_rcv_data 1", fmt.Sprint("hw_counters/rq_num_oos ", value), "link_layer Ethernet", "gid_attrs/ndevs/0 eth0")
		k.Put("sys/class/net/eth0", "mtu 9000")
		k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(fmt.Sprint("rx_crc_errors ", value))))
	}
	c := testkit.NewCollector(t, k)
	for _, step := range [][2]int{{3_000_000_000, 3_000_000_000}, {5, 3_000_000_005}, {7, 3_000_000_007}} {
		register(step[0])
		c.Want(fmt.Sprint("port.out_of_sequence -> ", step[1]), fmt.Sprint("port.phy.crc_errors -> ", step[1]))
	}
}
