//go:build lab

package lab

import (
	"testing"

	"github.com/otelrdma/otelrdma/test/guest"
)

// The guest has no GPU, so files are mounted over the vendor and the class of a function of QEMU's switch, and over the
// driver's directory. The list of functions and their links are the kernel's own.
func TestNearestGPUByTheKernelsLinks(t *testing.T) {
	const (
		gpu  = guest.PCIeDownstreamPort
		uuid = "GPU-0a1b2c3d-1111-2222-3333-444444444444"
	)
	guest.LoadStandIn(t, 0).AddOnPCI("switched", guest.PCIeEndpoint)
	guest.AddPort(t, guest.InfiniBand) // This card is right on a root bus, as in a flat virtual machine.
	points, _ := show(t, "otelrdma show")
	points.Want(t, "device.info switched -> 1", "device.gpu.info -> none", "reader.errors -> none")

	guest.Sh(t, `echo 0x10de >/tmp/vendor; mount --bind /tmp/vendor /sys/bus/pci/devices/%[1]s/vendor
		echo 0x030200 >/tmp/class; mount --bind /tmp/class /sys/bus/pci/devices/%[1]s/class
		mount -t tmpfs none /proc/driver; mkdir -p /proc/driver/nvidia/gpus/%[1]s
		echo 'GPU UUID: %[2]s' >/proc/driver/nvidia/gpus/%[1]s/information`, gpu, uuid)
	guest.Undo(t, "umount /proc/driver /sys/bus/pci/devices/%[1]s/vendor /sys/bus/pci/devices/%[1]s/class", gpu)
	points, _ = show(t, "otelrdma show")
	points.Want(t, lines("device.gpu.info switched PIX %s %s -> 1", gpu, uuid), "device.info mlx5_0 -> 1", "device.gpu.info mlx5_0 -> none")
}
