package semconv

import "strings"

// PortPrefix begins the name of each metric of a port. A standard InfiniBand counter follows it in lower case and
// without "port_", so that port_rcv_errors is rdma.port.rcv_errors.
const PortPrefix = "rdma.port."

// Metrics of any driver's ports and devices.
const (
	PortIO               = "rdma.port.io"
	PortPackets          = "rdma.port.packets"
	PortUp               = "rdma.port.up"
	PortState            = "rdma.port.state"
	PortPhysicalState    = "rdma.port.physical_state"
	PortSpeed            = "rdma.port.speed"
	PortMemberSpeed      = "rdma.port.member.speed"
	PortInfo             = "rdma.port.info"
	PortCounterSaturated = "rdma.port.counter.saturated"
	PortCounterEnabled   = "rdma.port.counter.enabled"
	PortHardwareCounter  = "rdma.port.hw_counter"
	PortHardwareGauge    = "rdma.port.hw_gauge"
	PortIOPeak           = "rdma.port.io.peak"
	PortUtilization      = "rdma.port.utilization"

	DeviceInfo            = "rdma.device.info"
	DeviceResourceCount   = "rdma.device.resource.count"
	DeviceInterrupts      = "rdma.device.interrupts"
	DeviceHardwareCounter = "rdma.device.hw_counter"
	DeviceHardwareGauge   = "rdma.device.hw_gauge"
)

// Metrics of congestion and loss. They have the same names for every vendor, whatever its driver calls the counters.
const (
	PortCNPPackets    = "rdma.port.cnp.packets"
	PortECNMarks      = "rdma.port.ecn_marks"
	PortRetransmits   = "rdma.port.retransmits"
	PortTimeouts      = "rdma.port.timeouts"
	PortOutOfSequence = "rdma.port.out_of_sequence"
	PortOutOfBuffer   = "rdma.port.out_of_buffer"
)

func portMetrics() []Metric {
	// Traffic has an interface only where it is taken from the statistics of a bond's members.
	ofTraffic := keys{DirectionKey, InterfaceKey}
	entries := []entry{
		{PortIO, Counter, "By", "counters/port_{rcv,xmit}_data times 4, or the driver's own", "RDMA traffic.", ofTraffic},
		{PortPackets, Counter, "{packet}", "counters/port_{rcv,xmit}_packets, or the driver's own", "RDMA packets.", ofTraffic},
		{PortIOPeak, Gauge, "By/s", "samples of the traffic", "The highest rate between two samples in the last minute. Needs peaks.", byDirection},
		{PortUtilization, Histogram, "1", "samples of the traffic", "The rate between two samples, as a share of the port's speed. Needs peaks.", byDirection},
		{PortUp, UpDown, "1", "state", "1 if the port is active, else 0.", nil},
		{PortState, Gauge, "{state}", "state", "Logical state: 1 down, 2 init, 3 armed, 4 active, 5 active but recovering from an error.", nil},
		{PortPhysicalState, Gauge, "{state}", "phys_state", "Physical state: 1 sleep, 2 polling, 3 disabled, 4 training, 5 link up, 6 error recovery, 7 test.", nil},
		{PortSpeed, UpDown, "By/s", "rate, or the netdev's speed", "Nominal speed in each direction; a bond's is that of its members that can send. An InfiniBand port that is down has one too.", nil},
		{PortMemberSpeed, UpDown, "By/s", "the netdev's speed", "Speed of each member of a bond that has a link, whether it sends or not.", keys{InterfaceKey}},
		{PortInfo, UpDown, "1", "link_layer, rate, netlink", "Always 1; its attributes describe the port.", keys{LinkLayerKey, LinkWidthKey, InterfaceKey, RepresentorKey}},
		{PortCounterSaturated, UpDown, "1", "counters/*", "1 while a counter is stuck at its maximum, and so no longer counts.", byCounter},
		{PortCounterEnabled, UpDown, "1", "netlink", "1 if an optional counter is enabled, else 0.", byCounter},
		{PortHardwareCounter, Counter, "{count}", "hw_counters/*, counters/*", "A counter that has no metric of its own and is known to only grow.", byCounter},
		{PortHardwareGauge, Gauge, "{count}", "hw_counters/*", "The raw value of a level, or of a counter whose nature is not known.", byCounter},
	}
	for _, c := range []kernelCounter{
		{"unicast_rcv_packets", "{packet}", "Unicast packets received."},
		{"unicast_xmit_packets", "{packet}", "Unicast packets sent."},
		{"multicast_rcv_packets", "{packet}", "Multicast packets received."},
		{"multicast_xmit_packets", "{packet}", "Multicast packets sent."},
		{"symbol_error", "{error}", "Minor errors on the link's lanes."},
		{"link_error_recovery", "{recovery}", "Times the link retrained after errors and stayed up."},
		{"link_downed", "{event}", "Times the link could not recover and went down."},
		{"port_rcv_errors", "{packet}", "Packets received with an error."},
		{"port_rcv_remote_physical_errors", "{packet}", "Packets received that an earlier hop had marked as bad."},
		{"port_rcv_switch_relay_errors", "{packet}", "Packets dropped because a switch could not forward them."},
		{"port_rcv_constraint_errors", "{packet}", "Incoming packets dropped by partition or raw-packet filters."},
		{"port_rcv_discards", "{packet}", "Incoming packets dropped."},
		{"port_xmit_constraint_errors", "{packet}", "Outgoing packets dropped by partition or raw-packet filters."},
		{"port_xmit_discards", "{packet}", "Outgoing packets dropped because the port was down or congested."},
		{"port_xmit_wait", "{tick}", "Ticks in which data waited and none was sent. A tick's length depends on the device."},
		{"local_link_integrity_errors", "{error}", "Times that physical errors passed the link's threshold."},
		{"excessive_buffer_overrun_errors", "{error}", "Times that the receive buffer overran in several flow control periods in a row."},
		{"VL15_dropped", "{packet}", "Subnet management packets dropped for lack of buffers."},
	} {
		name := PortPrefix + strings.ToLower(strings.TrimPrefix(c.name, "port_"))
		entries = append(entries, entry{name, Counter, c.unit, "counters/" + c.name, c.description, nil})
	}
	return withEssential(group(FamilyPort, ofPort, entries...),
		PortIO, PortUp, PortSpeed,
		PortPrefix+"link_downed", PortPrefix+"symbol_error", PortPrefix+"rcv_errors", PortPrefix+"xmit_discards", PortPrefix+"xmit_wait")
}

func deviceMetrics() []Metric {
	identity := keys{DriverKey, FirmwareKey, ModelKey, BoardKey, GUIDKey, PCIAddressKey, NUMANodeKey, VirtualKey, ParentNameKey, ParentPCIAddressKey}
	metrics := group(FamilyPort, ofDevice, []entry{
		{DeviceInfo, UpDown, "1", "fw_ver, board_id, hca_type, node_guid, device/", "Always 1; its attributes describe the device.", identity},
		{DeviceResourceCount, UpDown, "{resource}", "netlink", "Queue pairs, completion queues, memory regions and other objects that exist. Those made through mlx5's DEVX, as UCX makes its queues, are not counted.", keys{ResourceTypeKey}},
		{DeviceInterrupts, Counter, "{interrupt}", "/sys/kernel/irq", "Completion interrupts handled. Needs per-CPU values.", byCPU},
		{DeviceHardwareCounter, Counter, "{count}", "the device's hw_counters/*", "A counter of the whole device that is known to only grow. Needs unsafe reads.", byCounter},
		{DeviceHardwareGauge, Gauge, "{count}", "the device's hw_counters/*", "Any other raw value of the whole device. Needs unsafe reads.", byCounter},
	}...)
	// The alerts need it to tell a virtual function from a port that has failed.
	return withEssential(metrics, DeviceInfo)
}

func neutralMetrics() []Metric {
	const source = "hw_counters/, by driver"
	metrics := group(FamilyPort, ofPort, []entry{
		{PortCNPPackets, Counter, "{packet}", source, "Congestion notification packets.", byDirection},
		{PortECNMarks, Counter, "{packet}", source, "Packets received that the network had marked as having met congestion.", nil},
		{PortRetransmits, Counter, "{retransmit}", source, "Retransmissions. Drivers count events or packets, so compare with zero and not between vendors.", nil},
		{PortTimeouts, Counter, "{timeout}", source, "Times that an acknowledgement did not come in time.", nil},
		{PortOutOfSequence, Counter, "{packet}", source, "Packets received out of order, as a rule after a loss.", nil},
		{PortOutOfBuffer, Counter, "{packet}", source, "Packets refused because the application had posted no receive buffer.", nil},
	}...)
	return withEssential(metrics, PortECNMarks, PortRetransmits, PortOutOfBuffer)
}
