package rdma

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/topology"
)

// Identity describes a device. No part is mandatory: what could not be read is empty.
type Identity struct {
	Driver     string // of the parent on the bus: mlx5_core, bnxt_en, efa, ...
	Firmware   string
	Board      string
	Model      string
	GUID       string
	PCIAddress string
	NUMANode   int // -1 if unknown

	// Virtual means that the device is a part of another, its parent: an SR-IOV virtual function, a scalable
	// function or a sub-device.
	Virtual          bool
	ParentName       string
	ParentPCIAddress string

	// Switchdev means that the ports are those of an embedded switch: its uplinks, and representors of other
	// functions, which have their own devices. Their order has no meaning. All of them have the same standard counters.
	Switchdev bool
	// SubDevice means that the ports are the planes of the parent's port, whose counters include theirs.
	SubDevice bool
}

func (d *Device) function() topology.Function { return topology.DeviceFunction(d.host, d.Name()) }

// Virtual reports whether the device is a part of another: an SR-IOV virtual function, a scalable function or a sub-device.
func (d *Device) Virtual() bool {
	_, virtual := d.function().Parent()
	return virtual || d.subDeviceParent() != ""
}

// subDeviceParent trusts netlink where it has answered, and otherwise works the parent out from sysfs.
func (d *Device) subDeviceParent() string {
	if d.parent != "" || d.settled() {
		return d.parent
	}
	return topology.SubDeviceParent(d.host, d.Name())
}

// Identity reads the device's description. As a rule, none of it comes from the firmware.
// The files are described in Documentation/ABI/stable/sysfs-class-infiniband.
func (d *Device) Identity() Identity {
	file := func(name string) string {
		content, _ := d.host.Text(d.dir + "/" + name)
		return content
	}
	function := d.function()
	id := Identity{
		Driver:     function.Driver(),
		Firmware:   file("fw_ver"),
		Board:      file("board_id"),
		Model:      file("hca_type"),
		GUID:       file("node_guid"),
		PCIAddress: function.PCIAddress(),
		NUMANode:   -1,
	}
	if node, ok := text.Uint(file("device/numa_node")); ok && node < 1<<16 {
		id.NUMANode = int(node)
	}
	if parent := d.subDeviceParent(); parent != "" {
		id.Virtual = true
		id.SubDevice = true
		id.ParentName = parent
		id.ParentPCIAddress = id.PCIAddress
	} else if parent, virtual := function.Parent(); virtual {
		id.Virtual = true
		id.ParentName = d.mainDevice(parent)
		id.ParentPCIAddress = parent.PCIAddress()
	}

	ports, _ := d.Ports()
	var names []string
	if len(ports) > 0 {
		// The names are worth a question to the driver only if they decide the driver or switchdev mode.
		mayAskDriver := id.Driver == "" || len(ports) > 1
		names = d.Port(ports[0]).hardwareCounterNames(mayAskDriver)
	}
	// Soft-RoCE has no parent of its own; older kernels give it its netdev's.
	if driver := driverByCounters(names); id.Driver == "" || driver == "rdma_rxe" {
		id.Driver = driver
	}
	// Software iWARP has neither a parent nor counters.
	if id.Driver == "" && file("node_desc") == topology.SoftIWARPDescription {
		id.Driver = "siw"
	}
	// Only in switchdev mode does mlx5 give the device hardware counters of its own, and its ports those of vports.
	id.Switchdev = strings.HasPrefix(id.Driver, "mlx5") && len(ports) > 1 &&
		(slices.Contains(names, "vport_rx_write_requests") || d.host.Exists(d.dir+"/hw_counters"))
	return id
}

// mainDevice returns the name of a function's RDMA device, passing over a sub-device.
func (d *Device) mainDevice(function topology.Function) string {
	names := function.Devices()
	for _, name := range names {
		if len(names) == 1 || topology.SubDeviceParent(d.host, name) == "" {
			return name
		}
	}
	return ""
}
