package testkit

import (
	"fmt"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/root"
)

// Case plays a recording of testdata. Each is a made-up host of a kind that people have had trouble with.
func Case(t testing.TB, name string) host.Kernel {
	t.Helper()
	k, err := root.Open(Repository("internal/testkit/testdata/" + name))
	Must(t, err)
	return k
}

// PCIeDevice is one device of a PCIe hierarchy. A rate is a speed in GT/s and a width.
type PCIeDevice struct {
	Address      string
	Current, Max [2]int
}

// BehindPCIe returns a tree of files with a healthy mlx5_0 on the last of the devices, each of which is the parent of
// the next. As in sysfs, the RDMA device's links lead there.
func BehindPCIe(t testing.TB, devices ...PCIeDevice) host.Kernel {
	t.Helper()
	k := NewKernel()
	dir := "devices/pci0000:00"
	for _, device := range devices {
		dir += "/" + device.Address
		k.Put("sys/"+dir, "uevent PCI_SLOT_NAME="+device.Address,
			fmt.Sprintf("current_link_speed %d.0 GT/s PCIe\ncurrent_link_width %d", device.Current[0], device.Current[1]),
			fmt.Sprintf("max_link_speed %d.0 GT/s PCIe\nmax_link_width %d", device.Max[0], device.Max[1]))
	}
	k.Put("sys/class/infiniband", "mlx5_0 -> ../../"+dir+"/infiniband/mlx5_0")
	k.Put("sys/"+dir+"/infiniband/mlx5_0", "device -> ../../../"+devices[len(devices)-1].Address,
		"ports/1/state 4: ACTIVE", "ports/1/counters/port_rcv_data 1")
	return host.OpenDirectory(k.Tree(t, nil))
}
