package semconv

// Metrics of a RoCE port's netdev. They count all of its Ethernet traffic, not only RDMA.
const (
	PauseFrames      = "rdma.port.pause.frames"
	PauseTime        = "rdma.port.pause.time"
	PauseTransitions = "rdma.port.pause.transitions"
	PauseStorms      = "rdma.port.pause.storms"

	PriorityIO                 = "rdma.port.priority.io"
	PriorityPackets            = "rdma.port.priority.packets"
	PriorityDiscards           = "rdma.port.priority.discards"
	PriorityBufferDiscards     = "rdma.port.priority.buf_discards"
	PriorityCongestionDiscards = "rdma.port.priority.cong_discards"
	PriorityECNMarks           = "rdma.port.priority.ecn_marks"

	PhyReceivedBits    = "rdma.port.phy.received_bits"
	PhyCorrectedBits   = "rdma.port.phy.corrected_bits"
	PhyCRCErrors       = "rdma.port.phy.crc_errors"
	PhySymbolErrors    = "rdma.port.phy.symbol_errors"
	PhyPCSSymbolErrors = "rdma.port.phy.pcs_symbol_errors"
	PhyLaneErrors      = "rdma.port.phy.lane_errors"
	PhyLinkDownEvents  = "rdma.port.phy.link_down_events"
	PhyModuleEvents    = "rdma.port.phy.module_events"
	PhyDiscards        = "rdma.port.phy.discards"
	PhyTransmitErrors  = "rdma.port.phy.transmit_errors"
	PhyPauseFrames     = "rdma.port.phy.pause_frames"

	PhyLengthErrors     = "rdma.port.phy.length_errors"
	PhyBufferAlmostFull = "rdma.port.phy.buffer_almost_full"

	NetdevOutOfBuffer = "rdma.port.netdev.out_of_buffer"
	DeviceOutOfBuffer = "rdma.device.out_of_buffer"
)

// Metrics of a device's PCI Express link.
const (
	PCIeStallTime        = "rdma.device.pcie.stall.time"
	PCIeStallUtilization = "rdma.device.pcie.stall.utilization"
	PCIeOverflows        = "rdma.device.pcie.overflows"
	PCIeSignalErrors     = "rdma.device.pcie.signal_integrity_errors"
	PCIeSpeed            = "rdma.device.pcie.link.speed"
	PCIeMaxSpeed         = "rdma.device.pcie.link.max_speed"
	PCIeWidth            = "rdma.device.pcie.link.width"
	PCIeMaxWidth         = "rdma.device.pcie.link.max_width"
)

func ethtoolMetrics() []Metric {
	byPriority := keys{PriorityKey}
	byBoth := keys{DirectionKey, PriorityKey}
	statistics := group(FamilyEthtool, ofNetdev, []entry{
		{PauseFrames, Counter, "{frame}", "{rx,tx}_{prioN,global}_pause", "Pause frames. Without a priority, those of the whole link.", byBoth},
		{PauseTime, Counter, "s", "{rx,tx}_{prioN,global}_pause_duration", "Time paused by the peer (receive), or pausing it (transmit).", byBoth},
		{PauseTransitions, Counter, "{transition}", "rx_{prioN,global}_pause_transition", "Times that sending resumed after a pause.", byBoth},
		{PauseStorms, Counter, "{storm}", "tx_pause_storm_*_events", "Times the device sent pauses for too long. At an error it stopped sending them.", keys{SeverityKey}},
		{PriorityIO, Counter, "By", "{rx,tx}_prioN_bytes", "Ethernet traffic of a priority.", byBoth},
		{PriorityPackets, Counter, "{packet}", "{rx,tx}_prioN_packets", "Ethernet packets of a priority.", byBoth},
		{PriorityDiscards, Counter, "{packet}", "rx_prioN_discards", "Packets dropped for lack of the port's receive buffers.", byPriority},
		{PriorityBufferDiscards, Counter, "{packet}", "rx_prioN_buf_discard", "Packets dropped for lack of this host's share of the buffers.", byPriority},
		{PriorityCongestionDiscards, Counter, "{packet}", "rx_prioN_cong_discard", "Packets dropped because this host was congested.", byPriority},
		{PriorityECNMarks, Counter, "{packet}", "rx_prioN_marked", "Packets that the device marked because this host was congested.", byPriority},
		{PhyReceivedBits, Counter, "{bit}", "bnxt_en's rx_bits", "Bits received: the denominator of a bit error rate.", nil},
		{PhyCorrectedBits, Counter, "{bit}", "rx_corrected_bits_phy", "Bits that forward error correction repaired.", nil},
		{PhyCRCErrors, Counter, "{frame}", "rx_crc_errors_phy", "Frames dropped for a bad checksum.", nil},
		{PhySymbolErrors, Counter, "{frame}", "rx_symbol_err_phy", "Frames dropped for a coding error.", nil},
		{PhyPCSSymbolErrors, Counter, "{error}", "rx_pcs_symbol_err_phy", "Symbol errors that forward error correction did not repair.", nil},
		{PhyLaneErrors, Counter, "{bit}", "rx_err_lane_N_phy", "Raw errors on a lane, before correction.", keys{LaneKey}},
		{PhyLengthErrors, Counter, "{frame}", "rx_{oversize_pkts,in_range_len_errors,out_of_range_len}_phy", "Frames dropped for their length, as when the peer's MTU is larger.", nil},
		{PhyLinkDownEvents, Counter, "{event}", "link_down_events_phy", "Times the link went down.", nil},
		{PhyModuleEvents, Counter, "{event}", "module_*", "Transceiver events: unplug, bus_stuck, high_temp, bad_shorted.", keys{ModuleEventKey}},
		{PhyDiscards, Counter, "{packet}", "{rx,tx}_discards_phy", "Good packets that the physical port dropped.", byDirection},
		{PhyBufferAlmostFull, Counter, "{event}", "rx_buffer_passed_thres_phy", "Times the port's receive buffer came close to full: on mlx5, over 85%.", nil},
		{PhyTransmitErrors, Counter, "{packet}", "tx_errors_phy", "Outgoing packets dropped for an error.", nil},
		{PhyPauseFrames, Counter, "{frame}", "{rx,tx}_pause_ctrl_phy", "Link-level pause frames, whether or not link pause is on.", byDirection},
		{NetdevOutOfBuffer, Counter, "{packet}", "rx_out_of_buffer", "Times an Ethernet receive queue had no buffer.", nil},
		{DeviceOutOfBuffer, Counter, "{packet}", "dev_internal_queue_oob", "Times a queue of the device's own had no buffer.", nil},
		{PCIeStallTime, Counter, "s", "outbound_pci_stalled_{rd,wr}_events", "Seconds in which the device waited for PCIe credits over 30% of the time.", byOperation},
		{PCIeStallUtilization, Gauge, "1", "outbound_pci_stalled_{rd,wr}", "Share of the last second that the device waited for PCIe credits.", byOperation},
		{PCIeOverflows, Counter, "{packet}", "outbound_pci_buffer_overflow", "Packets dropped because PCIe could not keep up.", nil},
		{PCIeSignalErrors, Counter, "{error}", "{rx,tx}_pci_signal_integrity", "Errors on the PCIe physical layer.", byDirection},
	}...)
	return append(statistics, group(FamilyEthtool, ofDevice, []entry{
		{PCIeSpeed, Gauge, "{transfer}/s", "device/current_link_speed", "Negotiated speed of each PCIe lane.", nil},
		{PCIeMaxSpeed, Gauge, "{transfer}/s", "device/max_link_speed", "Highest lane speed that the device supports.", nil},
		{PCIeWidth, Gauge, "{lane}", "device/current_link_width", "Negotiated PCIe lanes.", nil},
		{PCIeMaxWidth, Gauge, "{lane}", "device/max_link_width", "PCIe lanes that the device has.", nil},
	}...)...)
}
