package ports_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestDeviceCountersOnRequest(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "efa", "hw_counters/rx_bytes 5")
	k.Put(testkit.DeviceDir("odd"), "hw_counters/submitted_cmds 3", "hw_counters/rx_bytes 5", "hw_counters/level 1")
	testkit.NewCollector(t, k, func(c *collect.Config) { c.UnsafeReads = true }).
		Want("device.hw_counter submitted_cmds -> 3", "device.hw_gauge level -> 1", "port.io receive -> 5")
}

func TestPCIeLinkAndInterrupts(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.Put(testkit.DeviceDir("odd")+"/device", "current_link_speed 8.0 GT/s PCIe", "max_link_speed 16.0 GT/s PCIe", "current_link_width 255", "max_link_width 16",
		"msi_irqs/40 msix", "msi_irqs/41 msix", "msi_irqs/42 msix")
	k.Put("sys", "devices/system/cpu/possible 0-1,4", "kernel/irq/40/actions mlx5_async0@pci:0000:01:00.0", "kernel/irq/40/per_cpu_count 9,9,9",
		"kernel/irq/41/actions mlx5_comp0@pci:0000:01:00.0", "kernel/irq/41/per_cpu_count 0,0,4294967295",
		"kernel/irq/42/actions mlx5_comp1@pci:0000:01:00.0", "kernel/irq/42/per_cpu_count 0,0,1")
	testkit.NewCollector(t, k).Want(
		"device.pcie.link.speed -> 8000000000", "device.pcie.link.width -> none", "device.pcie.link.max_width -> 16", "device.interrupts -> none")
	c := testkit.NewCollector(t, k, testkit.PerCPU)
	c.Want("device.interrupts number=4 -> 4294967296", "device.interrupts number=0 -> 0", "device.interrupts number=1 -> none")
	k.Put("sys", "kernel/irq/41/per_cpu_count 0,0,9")
	c.WantConfirmed("device.interrupts number=4 -> 4294967306")
}

func TestPCIePath(t *testing.T) {
	// Speeds are in GT/s. The devices are listed from the root down to the adapter.
	gen := func(speed, maxSpeed, width int) testkit.PCIeDevice {
		return testkit.PCIeDevice{Current: [2]int{speed, width}, Max: [2]int{maxSpeed, 16}}
	}
	cases := map[string]struct {
		devices                          []testkit.PCIeDevice
		speed, maxSpeed, width, maxWidth string
	}{
		"a newer card than its slot": {
			devices:  []testkit.PCIeDevice{gen(16, 16, 16), gen(16, 32, 16)},
			speed:    "16000000000",
			maxSpeed: "16000000000",
			width:    "16",
			maxWidth: "16",
		},
		"a slow link above a switch": {
			devices:  []testkit.PCIeDevice{gen(8, 32, 8), gen(8, 32, 8), gen(32, 32, 16), gen(32, 32, 16)},
			speed:    "8000000000",
			maxSpeed: "32000000000",
			width:    "8",
			maxWidth: "16",
		},
		"a switch's own ports": {
			devices:  []testkit.PCIeDevice{gen(32, 32, 16), gen(32, 32, 16), gen(16, 32, 16), gen(16, 16, 16)},
			speed:    "16000000000",
			maxSpeed: "16000000000",
			width:    "16",
			maxWidth: "16",
		},
		"a hidden slot above a switch": {
			devices:  []testkit.PCIeDevice{gen(32, 32, 16), gen(32, 32, 8), gen(32, 32, 8)},
			speed:    "32000000000",
			maxSpeed: "32000000000",
			width:    "8",
			maxWidth: "16",
		},
		"lost lanes below a narrow link": {
			devices:  []testkit.PCIeDevice{{Current: [2]int{32, 8}, Max: [2]int{32, 8}}, gen(32, 32, 8), gen(16, 32, 8), gen(16, 16, 8)},
			speed:    "16000000000",
			maxSpeed: "16000000000",
			width:    "8",
			maxWidth: "16",
		},
		"a hidden slot": {
			devices:  []testkit.PCIeDevice{gen(16, 32, 16)},
			speed:    "16000000000",
			maxSpeed: "none",
			width:    "16",
			maxWidth: "none",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			for i := range tc.devices {
				tc.devices[i].Address = fmt.Sprintf("0000:%02d:00.0", i)
			}
			own := tc.devices[len(tc.devices)-1]
			testkit.NewCollector(t, testkit.BehindPCIe(t, tc.devices...)).Want(
				"device.pcie.path.speed -> "+tc.speed, "device.pcie.path.max_speed -> "+tc.maxSpeed,
				"device.pcie.path.width -> "+tc.width, "device.pcie.path.max_width -> "+tc.maxWidth,
				fmt.Sprintf("device.pcie.link.speed -> %d000000000", own.Current[0]), fmt.Sprintf("device.pcie.link.max_speed -> %d000000000", own.Max[0]))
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

	// If netlink names a parent, the device is a sub-device, whatever its files look like.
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

func TestAFailureOfNetlinksListIsNoAbsence(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.Fail("devices/all", syscall.EIO)
	c := testkit.NewCollector(t, k)
	c.Want("port.io transmit -> 4000", "reader.up mlx5_0 -> 1")
	c.Log.Want(t, "RDMA netlink")

	// Once the list works, the failure ends, even for a device that is not in it.
	k.Hook("devices/all", nil)
	k.Sockets.Devices.Set("all", testkit.Value([]nldev.Device{}))
	failures := c.Points().Sum("reader.errors mlx5_0")
	c.Want(fmt.Sprint("sum reader.errors mlx5_0 -> ", failures))
}
