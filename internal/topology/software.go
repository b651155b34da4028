package topology

import "github.com/otelrdma/otelrdma/internal/host"

// SoftIWARPDescription is the node_desc that siw gives each of its devices (include/uapi/rdma/siw-abi.h).
// Nothing else in sysfs identifies that driver.
const SoftIWARPDescription = "Software iWARP stack"

// SoftwareDriver is a driver that does RDMA in software, on top of any netdev.
type SoftwareDriver int

const (
	// NotSoftware stands for any other driver, and for one that could not be identified.
	NotSoftware SoftwareDriver = iota
	// SoftRoCE is rxe.
	SoftRoCE
	// SoftIWARP is siw.
	SoftIWARP
)

// SoftwareDriverOf identifies a software device from sysfs alone. It does not recognise Soft-RoCE in a container's
// own sysfs, which hides the counters. There, the name of the device's netdev may be that of another interface anyway.
func SoftwareDriverOf(h *host.Host, device string) SoftwareDriver {
	// No other driver has a counter of this name (drivers/infiniband/sw/rxe/rxe_hw_counters.c).
	if h.Exists(deviceDir(device) + "/ports/1/hw_counters/sent_pkts") {
		return SoftRoCE
	}
	if hasHardwareCounters(h, device) {
		return NotSoftware
	}
	description, _ := h.Text(deviceDir(device) + "/node_desc")
	if description == SoftIWARPDescription {
		return SoftIWARP
	}
	return NotSoftware
}
