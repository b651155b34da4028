package nodecheck_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/nodecheck"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
)

// Each case is a whole host with all of its findings, so that a false alarm fails as a miss does.
type hostCase struct {
	name  string
	start func() *node
	alter func(*node)
	want  []string
}

func runCases(t *testing.T, cases []hostCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			n := c.start()
			if c.alter != nil {
				c.alter(n)
			}
			wantEverywhere(t, n.config, c.want...)
		})
	}
}

func infiniBandNode() *node { return gpuNode(compute) }
func roceNode() *node       { return gpuNode(roceCompute) }

func with(count int, model card, cabled ...bool) func() *node {
	return func() *node { return newNode().addCards(count, model, cabled...) }
}

func down(devices ...string) func(*node) { return func(n *node) { n.takeDown(devices...) } }

func port(device string, files ...string) func(*node) {
	return func(n *node) { n.Put(testkit.PortDir(device), files...) }
}

func put(dir string, files ...string) func(*node) { return func(n *node) { n.Put(dir, files...) } }

func speed(device string, gigabits int) func(*node) {
	return func(n *node) { n.setSpeed(device, gigabits) }
}

func expect(ports int, gigabits uint64, firmware ...string) func(*node) {
	return func(n *node) {
		n.config.Expected = collect.Expected{Ports: ports, Speed: gigabits * 1e9, Firmware: firmware}
	}
}

func all(changes ...func(*node)) func(*node) {
	return func(n *node) {
		for _, change := range changes {
			change(n)
		}
	}
}

// each applies a change to so many devices from mlx5_0 on.
func each(count int, change func(n *node, device string)) func(*node) {
	return func(n *node) {
		for i := range count {
			change(n, fmt.Sprint("mlx5_", i))
		}
	}
}

func gen5Card(current, slot string) func(*node, string) {
	return func(n *node, device string) { n.setPCIe(device, current, slot) }
}

func besideGPU(n *node, device string) { n.PlaceNearGPU(device, n.address(device)) }

func lines(want ...string) []string { return want }

func TestHealthyHosts(t *testing.T) {
	runCases(t, []hostCase{
		{"InfiniBand, with uncabled second ports, other cards and old errors", infiniBandNode, nil, nil},
		{"RoCE, likewise", roceNode, nil, nil},
		{"with all expectations", infiniBandNode, expect(8, 400, "28.43.*"), nil},
		{"with only a speed expected", roceNode, expect(0, 400), nil},
		{"faster than expected", infiniBandNode, all(expect(8, 200), speed("mlx5_2", 200)), nil},
		{"virtual functions", roceNode, func(n *node) { n.addVirtualFunctions(roceCompute, 24) }, nil},
		{"a container with only virtual functions", newNode, func(n *node) { n.addVirtualFunctions(roceCompute, 3) }, nil},
		{"Gen5 cards in Gen4 slots", infiniBandNode, each(20, gen5Card("16 x16", "16 x16")), nil},
		{"one of them in a narrow slot", infiniBandNode, all(each(20, gen5Card("32 x16", "32 x16")), each(2, gen5Card("16 x8", "16 x8"))), nil},
		{"a flat virtual machine", with(8, compute, true), each(8, gen5Card("16 x16", "")), nil},
		{"one port", with(1, compute, true), nil, nil},
		{"one card with an uncabled port", with(1, compute, true, false), nil, nil},
		{"one card with only its second port cabled", with(1, compute, false, true), nil, nil},
		{"a tie of two", with(2, compute, true), down("mlx5_1"), nil},
		{"a tie of eight", with(8, compute, true), down("mlx5_1", "mlx5_3", "mlx5_5", "mlx5_7"), nil},
		{"a tie of speeds", with(2, compute, true), speed("mlx5_1", 100), nil},
		{"a tie of firmware", with(2, compute, true), put(testkit.DeviceDir("mlx5_1"), "fw_ver 28.1.1"), nil},
		{"one card has its cable in the second port", with(7, compute, true, false), func(n *node) { n.addCards(1, compute, false, true) }, nil},
		{"one of two cards has its second port cabled", with(1, storage, true, true), func(n *node) { n.addCards(1, storage, true, false) }, nil},
		{"second ports that lead to slower storage", with(8, compute, true, true), func(n *node) {
			for i := range 8 {
				n.setSpeed(fmt.Sprint("mlx5_", 2*i+1), 100)
			}
		}, nil},
		{"one second port that does", with(7, compute, true, false), all(func(n *node) { n.addCards(1, compute, true, true) }, speed("mlx5_15", 100)), nil},
		{"the same model away from the GPUs, slower or unused", with(10, compute, true), all(each(8, besideGPU), speed("mlx5_8", 200), down("mlx5_9")), nil},
		{"a ninth port that is down, where eight are expected", with(9, compute, true), all(down("mlx5_8"), expect(8, 400)), nil},
		{"an unused card of another kind", with(8, compute, true), func(n *node) { n.addCards(1, management, false, false) }, nil},
		{"a down port that refuses its rate", infiniBandNode, func(n *node) { n.Fail(testkit.PortDir("mlx5_1")+"/rate", syscall.EINVAL) }, nil},
		{"a /dev of its own", infiniBandNode, func(n *node) { n.Remove("dev/infiniband") }, nil},
		{"a sensor without a limit", infiniBandNode, put(testkit.DeviceDir("mlx5_0"), "device/hwmon/hwmon0/temp1_crit 0"), nil},
		{"bonds", with(4, roceCompute, true), each(4, func(n *node, device string) { n.bond(device, 400, "up") }), nil},
		{"a cabled port is left out, and its uncabled sibling is not", infiniBandNode, func(n *node) { n.config.Devices.Exclude = []string{"mlx5_2"} }, nil},
		{"most uncabled ports are left out", infiniBandNode, func(n *node) { n.config.Devices.Exclude = []string{"mlx5_[13579]", "mlx5_11"} }, nil},
		{"a link that is recovering", infiniBandNode, port("mlx5_2", "state 5: ACTIVE_DEFER"), nil},
	})
}

func TestPortFaults(t *testing.T) {
	runCases(t, []hostCase{
		{"one of eight is down", infiniBandNode, down("mlx5_6"), lines("failed port_down mlx5_6/1")},
		{"three are", roceNode, down("mlx5_0", "mlx5_10", "mlx5_4"), lines("failed port_down mlx5_0/1", "failed port_down mlx5_4/1", "failed port_down mlx5_10/1")},
		{"the driver says why", roceNode, all(down("mlx5_6"), func(n *node) {
			testkit.Answers[string](n.Kernel, "link_down_reason").Set("eth6", testkit.Value("no_cable"))
		}), lines("failed port_down mlx5_6/1: is down (no cable)")},
		{"it is disabled", infiniBandNode, all(down("mlx5_6"), port("mlx5_6", "phys_state 3: Disabled")), lines("failed port_down mlx5_6/1: (disabled)")},
		{"a second port, where all are cabled", with(8, compute, true, true), down("mlx5_5"), lines("failed port_down mlx5_5/1")},
		{"a first port of two cards", with(2, storage, true, true), down("mlx5_2"), lines("failed port_down mlx5_2/1")},
		{"one of a card's four", with(1, compute, true, true, true, true), down("mlx5_2"), lines("failed port_down mlx5_2/1")},
		{"beside virtual functions", roceNode, all(func(n *node) { n.addVirtualFunctions(roceCompute, 24) }, down("mlx5_2")), lines("failed port_down mlx5_2/1")},
		{"stuck in INIT", infiniBandNode, port("mlx5_4", "state 2: INIT"), lines("failed port_init mlx5_4/1: INIT")},
		{"all are, beside a management port", with(2, compute, true), all(port("mlx5_0", "state 2: INIT"), port("mlx5_1", "state 3: ARMED"),
			func(n *node) { n.addCards(1, management, true) }), lines("failed port_init mlx5_0/1", "failed port_init mlx5_1/1: ARMED")},
		{"the only port is down", with(1, compute, true), down("mlx5_0"), lines("failed no_active_port mlx5_0/1")},
		{"a slow link", infiniBandNode, speed("mlx5_8", 100), lines("failed port_speed mlx5_8/1: runs at 100 Gb/s, where most of its kind have 400 Gb/s")},
		{"two, at different speeds", roceNode, all(speed("mlx5_2", 100), speed("mlx5_4", 200)), lines("failed port_speed mlx5_2/1", "failed port_speed mlx5_4/1")},
		{"one of two cards' four", with(2, storage, true, true), speed("mlx5_3", 100), lines("failed port_speed mlx5_3/1")},
		{"a bond has lost a member", with(4, roceCompute, true), all(each(4, func(n *node, device string) { n.bond(device, 400, "up") }),
			func(n *node) { n.bond("mlx5_2", 200, "down") }), lines("failed bond_member mlx5_2/1: bondeth2 has lost its member eth2b")},
		{"no address", roceNode, port("mlx5_2", "gids/2 "+noGID), lines("failed roce_address mlx5_2/1")},
		{"no port has one", with(2, roceCompute, true), each(2, func(n *node, device string) { port(device, "gids/2 "+noGID)(n) }),
			lines("warning roce_address mlx5_0/1", "warning roce_address mlx5_1/1")},
		{"a smaller MTU", roceNode, put("sys/class/net/eth4", "mtu 1500"), lines("failed roce_mtu mlx5_4/1: eth4 has an MTU of 1500, where most of its kind have 4200")},
		{"one that is smaller, but not for RoCE", roceNode, put("sys/class/net/eth4", "mtu 4192"), lines("warning roce_mtu mlx5_4/1")},
		{"one that just is", roceNode, put("sys/class/net/eth4", "mtu 4191"), lines("failed roce_mtu mlx5_4/1")},
		{"a larger one", roceNode, put("sys/class/net/eth4", "mtu 9000"), lines("warning roce_mtu mlx5_4/1")},
		{"no PFC", roceNode, func(n *node) { n.setQoS("eth6", 0, true) }, lines("failed roce_pfc mlx5_6/1: PFC priorities none, where most of its kind have 3")},
		{"another trust", roceNode, func(n *node) { n.setQoS("eth6", 1<<3, false) }, lines("failed roce_trust mlx5_6/1: trust pcp, where most of its kind have dscp")},
	})
}

func TestWhatAPortIsFor(t *testing.T) {
	fastStorage := card{board: storage.board, gigabits: 400}
	fourRails := func() *node { return newNode().addCards(4, compute, true).addCards(1, fastStorage, true) }
	withManagement := func() *node {
		return newNode().addCards(4, compute, true).addCards(1, management, true, true, true, true)
	}
	rails := func(count int, line string) (want []string) {
		for i := range count {
			want = append(want, fmt.Sprintf(line, i))
		}
		return want
	}
	takeDown := func(n *node, device string) { n.takeDown(device) }
	runCases(t, []hostCase{
		{"a management port is down", withManagement, down("mlx5_6"), lines("warning port_down mlx5_6/1")},
		{"or slow", withManagement, speed("mlx5_6", 10), lines("warning port_speed mlx5_6/1")},
		{"or has no address and another MTU", withManagement, all(port("mlx5_6", "gids/2 "+noGID), put("sys/class/net/eth6", "mtu 1500")),
			lines("warning roce_address mlx5_6/1", "warning roce_mtu mlx5_6/1")},
		{"or is too hot, which fails all the same", withManagement, put(testkit.DeviceDir("mlx5_6"), "device/hwmon/hwmon0/temp1_input 106500"), lines("failed temperature mlx5_6")},
		{"the same card is all that a host has", with(1, management, true, true, true, true), down("mlx5_2"), lines("failed port_down mlx5_2/1")},
		{"an unused card has a narrow link", with(2, compute, true), all(func(n *node) { n.addCards(1, storage, false) }, func(n *node) { n.setPCIe("mlx5_2", "32 x8", "32 x16") }),
			lines("warning pcie_link mlx5_2")},
		{"two unused cards beside the one that is used", with(1, compute, true), func(n *node) { n.addCards(2, management, false, false) }, nil},
		{"storage at two speeds, one of them the expected one", fourRails, all(expect(0, 400), func(n *node) { n.addCards(1, fastStorage, true) }, speed("mlx5_5", 200)), nil},

		{"all rails are down, and the storage is up", fourRails, each(4, takeDown), rails(4, "failed port_down mlx5_%d/1: so are all of its kind")},
		{"two are, and those are beside the GPUs", with(2, compute, false), all(each(2, besideGPU), func(n *node) { n.addCards(1, management, true) }),
			rails(2, "failed port_down mlx5_%d/1")},
		{"most are", fourRails, each(3, takeDown), rails(3, "warning port_down mlx5_%d/1: so are most of its kind")},
		{"as is meant", fourRails, all(each(3, takeDown), expect(2, 400)), nil},
		{"half are, and the storage makes up for one", fourRails, all(each(2, takeDown), expect(4, 400)), rails(2, "failed expected_ports mlx5_%d/1: 3 of 4")},
		{"all rails are slow, and the storage is not", fourRails, all(expect(0, 400), each(4, func(n *node, device string) { n.setSpeed(device, 200) })),
			rails(4, "failed port_speed mlx5_%d/1")},
		{"a rail has gone, and the management's spare port is not blamed", with(3, compute, true), all(expect(4, 400), func(n *node) { n.addCards(1, management, true, false) }),
			lines("failed expected_ports")},
	})
}

func TestAnExpectationThatHidesALossIsPointedOut(t *testing.T) {
	n := infiniBandNode()
	expect(8, 200)(n)
	if text := wantFindings(t, nodecheck.Settings{Config: n.config}).Text(); !strings.Contains(text, "would be met with 2 fewer") {
		t.Error(text)
	}
}

func TestExpectations(t *testing.T) {
	remove := func(device string) func(*node) { return func(n *node) { n.Remove(testkit.DeviceDir(device)) } }
	runCases(t, []hostCase{
		{"one is down", infiniBandNode, all(expect(8, 400), down("mlx5_6")), lines("failed port_down mlx5_6/1", "failed expected_ports mlx5_6/1: 7 of 8")},
		{"other cards do not make up for it", infiniBandNode, all(expect(8, 0), down("mlx5_6")), lines("failed port_down mlx5_6/1")},
		{"an expectation settles a tie", with(2, compute, true, false), all(expect(2, 0), down("mlx5_2")), lines("failed expected_ports mlx5_2/1")},
		{"a card is gone, and no uncabled port is blamed", infiniBandNode, all(expect(8, 400), remove("mlx5_6"), remove("mlx5_7")),
			lines("failed expected_ports: only 7 of 8 expected ports are active at 400 Gb/s")},
		{"virtual functions do not count", with(1, compute, true), all(expect(2, 0), func(n *node) { n.addVirtualFunctions(compute, 6) }), lines("failed expected_ports")},
		{"one is slow", infiniBandNode, all(expect(8, 400), speed("mlx5_2", 200)), lines("failed port_speed mlx5_2/1: where 400 Gb/s is expected", "failed expected_ports")},
		{"all are, and the other cards are spared", with(2, compute, true), all(expect(0, 800), func(n *node) { n.addCards(1, management, true) }),
			lines("failed port_speed mlx5_0/1", "failed port_speed mlx5_1/1")},
		{"other firmware warns", infiniBandNode, put(testkit.DeviceDir("mlx5_4"), "fw_ver 28.39.1002"),
			lines("warning firmware_version mlx5_4: has firmware 28.39.1002, where most of its kind have 28.43.1014")},
		{"or fails", infiniBandNode, all(expect(0, 0, "22.*", "28.43.*"), put(testkit.DeviceDir("mlx5_4"), "fw_ver 28.39.1002")), lines("failed firmware_version mlx5_4")},
		{"or is allowed", infiniBandNode, all(expect(0, 0, "28.*"), put(testkit.DeviceDir("mlx5_4"), "fw_ver 28.39.1002")), nil},
		{"no device at all", newNode, expect(8, 0), lines("failed no_active_port", "failed expected_ports")},
	})
}

func TestDeviceFaults(t *testing.T) {
	reporter := func(name string) func(*node) {
		return func(n *node) { n.setReporter("mlx5_2", devlink.Reporter{Name: name, Port: -1, Errors: 1}) }
	}
	inVirtualMachine := each(8, gen5Card("32 x16", ""))
	runCases(t, []hostCase{
		{"too hot", infiniBandNode, put(testkit.DeviceDir("mlx5_2"), "device/hwmon/hwmon0/temp1_input 106500"),
			lines("failed temperature mlx5_2: asic is at 106.5 °C, where the limit is 105.0 °C")},
		{"ill firmware", infiniBandNode, reporter("fw"), lines("failed firmware_health mlx5_2: fw is in error")},
		{"a netdev's queue", infiniBandNode, reporter("tx"), lines("warning firmware_health mlx5_2")},
		{"firmware that refuses everything", infiniBandNode, func(n *node) {
			n.Fail(testkit.PortDir("mlx5_2")+"/*", syscall.EIO)
		}, lines("failed unresponsive mlx5_2: only with errors", "unknown readable mlx5_2")},
		{"a narrow PCIe link", infiniBandNode, func(n *node) { n.setPCIe("mlx5_2", "16 x8", "16 x16") },
			lines("failed pcie_link mlx5_2: its PCIe link has 16 GT/s x8, where both ends allow 16 GT/s x16")},
		{"in a virtual machine", with(8, compute, true), all(inVirtualMachine, func(n *node) { n.setPCIe("mlx5_2", "32 x8", "") }),
			lines("failed pcie_link mlx5_2: where most of its kind have 32 GT/s x16")},
		{"there, but fast enough for the port", with(8, storage, true), all(inVirtualMachine, func(n *node) { n.setPCIe("mlx5_2", "32 x8", "") }),
			lines("warning pcie_link mlx5_2")},
		{"no uverbs device", infiniBandNode, func(n *node) { n.Remove("sys/class/infiniband_verbs/uverbs2") }, lines("failed uverbs mlx5_2: has no uverbs node")},
		{"no node in /dev", infiniBandNode, func(n *node) { n.Remove("dev/infiniband/uverbs2") }, lines("failed uverbs mlx5_2: /dev/infiniband/uverbs2")},
	})
}

func TestModules(t *testing.T) {
	// plug gives a port a module that is healthy but for one change.
	plug := func(netdev string, change func(*transceivertest.Module)) func(*node) {
		return func(n *node) {
			module := transceivertest.Healthy(transceivertest.CMIS)
			change(&module)
			n.PlugModule(netdev, module.Memory())
			n.config.Optics = true
		}
	}
	temperature := func(celsius float64) func(*node) {
		return plug("eth2", func(m *transceivertest.Module) { m.Temperature.Values[0] = celsius })
	}
	receives := func(netdev string, watts float64) func(*node) {
		return plug(netdev, func(m *transceivertest.Module) { m.ReceivePower.Values[5] = watts })
	}
	runCases(t, []hostCase{
		{"healthy", roceNode, temperature(69), nil},
		{"warm", roceNode, temperature(75), lines("warning temperature mlx5_2/1: the module of eth2 is at 75.0 °C, where its limit is 70.0 °C")},
		{"hot", roceNode, temperature(85), lines("failed temperature mlx5_2/1: limit is 80.0 °C")},
		{"hot, but optics are off", roceNode, all(temperature(85), func(n *node) { n.config.Optics = false }), nil},
		{"dim", roceNode, receives("eth2", 0.00008), lines("warning optical_power mlx5_2/1: eth2 receives -11.0 dBm on lane 5, where its module's limit is -10.0 dBm")},
		{"too dim", roceNode, receives("eth2", 0.00001), lines("failed optical_power mlx5_2/1: -20.0 dBm")},
		{"too bright", roceNode, receives("eth2", 0.004), lines("failed optical_power mlx5_2/1")},
		{"a weak laser", roceNode, plug("eth2", func(m *transceivertest.Module) { m.TransmitPower.Values[0] = 0.0001 }), lines("failed optical_power mlx5_2/1: sends")},
		{"a lane that the link does not use", roceNode, receives("eth2", 0), nil},
		{"a port without a fibre", roceNode, receives("eth1", 0.00001), nil},
	})
}

func TestWhatIsNotUnderstoodIsNotOK(t *testing.T) {
	runCases(t, []hostCase{
		{"a state", infiniBandNode, port("mlx5_2", "state banana"), lines("unknown readable mlx5_2: state", "unknown readable mlx5_2/1")},
		{"a state of the future", infiniBandNode, port("mlx5_2", "state 9: NEW"), lines("unknown readable mlx5_2/1")},
		{"a rate", infiniBandNode, port("mlx5_2", "rate fast"), lines("unknown readable mlx5_2: rate")},
		{"a temperature", infiniBandNode, put(testkit.DeviceDir("mlx5_2"), "device/hwmon/hwmon0/temp1_input hot"), lines("unknown readable mlx5_2")},
		{"it hides no fault", infiniBandNode, all(port("mlx5_2", "rate fast"), down("mlx5_4")), lines("failed port_down mlx5_4/1", "unknown readable mlx5_2")},
		{"nor is it a missing port", with(2, compute, true), all(expect(2, 0), port("mlx5_1", "state ?")),
			lines("unknown expected_ports", "unknown readable mlx5_1", "unknown readable mlx5_1/1")},
		{"a port without a speed may be an expected one", with(2, compute, true), all(expect(2, 400), port("mlx5_1", "rate fast")),
			lines("unknown expected_ports", "unknown readable mlx5_1")},
		{"but not two", with(2, compute, true), all(expect(3, 400), port("mlx5_1", "rate fast")),
			lines("failed expected_ports", "unknown port_speed mlx5_1/1", "unknown readable mlx5_1")},
		{"the list of devices", infiniBandNode, func(n *node) { n.Fail("sys/class/infiniband", syscall.EACCES) }, lines("unknown readable")},
		{"one counter that a card refuses", infiniBandNode, func(n *node) { n.Fail(testkit.PortDir("mlx5_2")+"/counters/symbol_error", syscall.EINVAL) },
			lines("warning readable mlx5_2: symbol_error")},
	})
}

func TestEachLinkUpToTheRootIsChecked(t *testing.T) {
	gen5, gen4 := [2]int{32, 16}, [2]int{16, 16}
	// The switch's uplink has half of what it should. That is still as much as the card has, but a GPU may share it.
	k := testkit.BehindPCIe(t,
		testkit.PCIeDevice{Address: "0000:00:01.0", Current: gen4, Max: gen5},
		testkit.PCIeDevice{Address: "0000:01:00.0", Current: gen4, Max: gen5},
		testkit.PCIeDevice{Address: "0000:02:00.0", Current: gen4, Max: gen5},
		testkit.PCIeDevice{Address: "0000:03:00.0", Current: gen4, Max: gen4})
	wantEverywhere(t, configFor(k), "failed pcie_link mlx5_0: the PCIe link of 0000:01:00.0 above it has 16 GT/s x16, where both ends allow 32 GT/s x16")
}

func TestUpperLayers(t *testing.T) {
	const connected, connecting = 4, 2
	rds := func(flags ...byte) func(*node) {
		return func(n *node) {
			n.SetRDSCounters("send_queued 1")
			var rows [][]byte
			for i, flag := range flags {
				rows = append(rows, testkit.RDSConnection(1, 1, "192.0.2.1", fmt.Sprint("192.0.2.", i+2), "infiniband", flag, 0))
			}
			n.SetRDSTable(10001, rows...)
		}
	}
	rtrs := func(states ...string) func(*node) {
		return func(n *node) {
			for i, state := range states {
				n.Put(fmt.Sprint("sys/class/rtrs-client/disks/paths/path", i), fmt.Sprint("hca_name mlx5_", 16+i), "hca_port 1", "state "+state)
			}
		}
	}
	runCases(t, []hostCase{
		{"all connected", infiniBandNode, all(rds(connected, connected), rtrs("connected", "connected")), nil},
		{"RDS without connections", infiniBandNode, rds(), nil},
		{"one peer of RDS is gone", infiniBandNode, rds(connected, connecting), lines("warning rds_connection: 1 of 2")},
		{"all are", infiniBandNode, rds(0, connecting), lines("failed rds_connection: 2 of 2")},
		{"one path of RTRS is dead", infiniBandNode, rtrs("connected", "disconnected"), lines("warning rtrs_path mlx5_17/1: disks has lost its path path1")},
		{"its only path is", infiniBandNode, rtrs("disconnected"), lines("failed rtrs_path mlx5_16/1")},
	})
}

func TestOnlyTheDeviceThatHangsIsBlamed(t *testing.T) {
	for name, c := range map[string]struct {
		hangs string
		want  string
	}{
		"its counters":    {testkit.PortDir("mlx5_1") + "/counters/*", "failed unresponsive mlx5_1"},
		"its state":       {testkit.PortDir("mlx5_1") + "/state", "failed unresponsive mlx5_1"},
		"its temperature": {testkit.DeviceDir("mlx5_1") + "/device/hwmon/hwmon0/*", "failed unresponsive mlx5_1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := with(3, roceCompute, true)()
			n.config.ReadTimeout = 2 * time.Second
			n.Hang(t, c.hangs)
			// The watch is left out, since the result is certain.
			wantFindings(t, nodecheck.Settings{Config: n.config, Watch: time.Hour}, c.want)
		})
	}
}

// Any netdev of the host can hold the RTNL lock, so a read that waits for it says nothing about a device.
func TestALockOfTheHostFailsNoDevice(t *testing.T) {
	t.Parallel()
	n := with(2, roceCompute, true)()
	n.config.ReadTimeout = time.Second
	n.Hang(t, "sys/class/net/*/speed")
	wantEverywhere(t, n.config, "unknown readable mlx5_0", "unknown readable mlx5_1")
}

// wantNoFailure checks a host on which a read is held up. The command must not know, and the metric must have nothing.
func wantNoFailure(t *testing.T, n *node) {
	t.Helper()
	n.config.ReadTimeout = time.Second
	report, err := nodecheck.Run(t.Context(), nodecheck.Settings{Config: n.config})
	testkit.Must(t, err)
	if report.Status != check.Unknown {
		t.Error(report.Text())
	}
	testkit.NewCollector(t, nil, func(c *collect.Config) { *c = n.config }).Want("check.failing failed -> none")
}

func TestWhatIsHeldUpFailsNothingElse(t *testing.T) {
	const speeds = "sys/class/net/*/speed"
	for name, prepare := range map[string]func(*testing.T) *node{
		"the speeds of the ports for the jobs, beside slower storage": func(t *testing.T) *node {
			n := newNode().addCards(2, roceCompute, true).addCards(1, storage, true, true)
			expect(0, 400)(n)
			n.Hang(t, speeds)
			return n
		},
		"or beside a spare": func(t *testing.T) *node {
			n := newNode().addCards(4, roceCompute, true).addCards(1, roceCompute, false)
			expect(4, 400)(n)
			n.Hang(t, speeds)
			return n
		},
		"the search for GPUs, which tells the storage from the rails": func(t *testing.T) *node {
			n := newNode().addCards(5, compute, true)
			all(each(4, besideGPU), speed("mlx5_4", 200))(n)
			n.Hang(t, "sys/bus/pci/devices")
			return n
		},
		"the devices of a pod": func(*testing.T) *node {
			const pid, namespace = 5, 99
			n := newNode().addCards(1, compute, true)
			expect(2, 0)(n)
			n.config.Owners = true
			n.config.EnterNamespaces = true
			n.Put("sys/module/ib_core/parameters", "netns_mode N")
			n.Sockets.Processes.Set(fmt.Sprint(pid), testkit.Value(host.Process{Name: "trainer"}))
			n.Sockets.Namespaces.Set(recording.All, testkit.Value([]host.Namespace{{ID: namespace, PID: pid}}))
			n.Inside(namespace).Fail("sys/class/infiniband", syscall.EACCES)
			return n
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { wantNoFailure(t, prepare(t)) })
		})
	}
}

func TestALowLimitOnSeriesHidesNoFinding(t *testing.T) {
	n := with(3, compute, false)()
	n.config.MaxSeries = 1
	n.config.Metrics.Include = []string{"rdma.check.failing"}
	testkit.NewCollector(t, nil, func(c *collect.Config) { *c = n.config }).Want("sum check.failing -> 3")
}

func TestAPatternThatMatchesNoDeviceFailsNoHost(t *testing.T) {
	n := infiniBandNode()
	n.config.Devices.Include = []string{"mlx_*"}
	wantFindings(t, nodecheck.Settings{Config: n.config}, "unknown no_active_port: the filters leave out all")

	// Here the class is there, but no driver has made a device.
	root := t.TempDir()
	testkit.Must(t, os.MkdirAll(root+"/sys/class/infiniband", 0o700))
	n.config.Kernel = host.OpenDirectory(root)
	wantFindings(t, nodecheck.Settings{Config: n.config}, "failed no_active_port")
}

func TestAHostWithoutRDMAFailsOnlyTheCommand(t *testing.T) {
	n := newNode()
	wantFindings(t, nodecheck.Settings{Config: n.config}, "failed no_active_port")
	testkit.NewCollector(t, n.Kernel).Want("check.failing -> none")
}

func TestCaptures(t *testing.T) {
	for _, name := range []string{"node-exporter-fixtures", "procfs-fixtures"} {
		wantEverywhere(t, configFor(host.OpenDirectory(testkit.Capture(t, name))))
	}
	// These have none of their hosts' ports, and nothing else is wrong with them.
	for _, name := range []string{
		"amd-ionic", "ethq-mlx5-ethtool", "procfs-mountstats-rdma",
		"sdp-A-busy", "sdp-B-wrapped", "sdp-Bpre-busy", "sdp-C-busy", "sdp-C-idle", "sdp-Cfixed-wrapped", "sdp-D-busy",
	} {
		wantFindings(t, nodecheck.Settings{Config: configFor(host.OpenDirectory(testkit.Capture(t, name)))}, "failed no_active_port")
	}
}

func TestChecksThatTheFiltersLeaveOutAreNamed(t *testing.T) {
	n := infiniBandNode()
	n.Remove("dev/infiniband/uverbs2")
	n.config.Metrics.Exclude = []string{"rdma.device.uverbs.up"}
	wantFindings(t, nodecheck.Settings{Config: n.config}, "ok filters: leave out the checks uverbs")

	// Somebody who only wants fewer series must not get a gate that is always open.
	n.config.Metrics.Exclude = []string{"rdma.port.state"}
	wantFindings(t, nodecheck.Settings{Config: n.config}, "failed uverbs mlx5_2", "unknown filters: leave out the checks port_down, port_init")

	n.config.Metrics.Exclude = nil
	n.config.Families.Include = []string{"rtrs"}
	wantFindings(t, nodecheck.Settings{Config: n.config}, "ok filters: port_down")
}
