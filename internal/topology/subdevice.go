package topology

import "github.com/otelrdma/otelrdma/internal/host"

// SubDeviceParent returns the device of which this one is a sub-device, or "". It is for copies of sysfs: netlink
// names the parent, and sysfs has no file for it.
//
// The one kind of sub-device is the SMI device of a multi-plane InfiniBand adapter, whose ports are the planes of its
// parent's port. It is a second InfiniBand device on its parent's PCI function, and the one of the two that has no
// hardware counters (plane_profile in hw/mlx5/main.c).
func SubDeviceParent(h *host.Host, device string) string {
	if hasHardwareCounters(h, device) {
		return ""
	}
	// A software device, which older kernels put on its netdev's function, is always Ethernet.
	if layer, _ := h.Text(deviceDir(device) + "/ports/1/link_layer"); layer != "InfiniBand" {
		return ""
	}
	address := DeviceFunction(h, device).PCIAddress()
	if address == "" {
		return ""
	}
	others, _ := h.List(DeviceClass)
	for _, other := range others {
		if hasHardwareCounters(h, other.Name) && DeviceFunction(h, other.Name).PCIAddress() == address {
			return other.Name
		}
	}
	return ""
}

func hasHardwareCounters(h *host.Host, device string) bool {
	return h.Exists(deviceDir(device) + "/ports/1/hw_counters")
}
