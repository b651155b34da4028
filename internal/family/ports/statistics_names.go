package ports

import (
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// The files named here are below drivers/net/ethernet in Linux 6.12. A statistic has 64 bits unless its rule is Wraps.
// Where a driver counts the PFC frames of all priorities together, they join the pause frames of the whole link.

var netdevDrivers = []netdevDriver{
	{name: "mlx5", rdma: "mlx5", uniqueNames: true, patterns: mlx5Statistics},
	{name: "mlx4_en", rdma: "mlx4", patterns: mlx4Statistics},
	{name: "bnxt_en", rdma: "bnxt_re", patterns: bnxtStatistics},
	{name: "ice", rdma: "irdma", uniqueNames: true, patterns: iceStatistics},
	{name: "i40e", rdma: "irdma", uniqueNames: true, patterns: i40eStatistics},
	{name: "ionic", rdma: "ionic", uniqueNames: true, patterns: ionicStatistics},
	{name: "hns3", rdma: "hns", patterns: hns3Statistics},
	{name: "qede", rdma: "qedr", patterns: qedeStatistics},
	{name: "cxgb4", rdma: "cxgb4", patterns: cxgb4Statistics},
	{name: "be2net", rdma: "ocrdma", patterns: be2netStatistics},
}

// mellanox/mlx5/core/en_stats.c says which field of which register each statistic is, and include/linux/mlx5/mlx5_ifc.h
// gives the field's width.
var mlx5Statistics = []pattern{
	// These stand in for the port's traffic where counters/ cannot be read.
	{name: "{rx,tx}_vport_rdma_unicast_bytes", metric: semconv.PortIO},
	{name: "{rx,tx}_vport_rdma_multicast_bytes", metric: semconv.PortIO},
	{name: "{rx,tx}_vport_rdma_unicast_packets", metric: semconv.PortPackets},
	{name: "{rx,tx}_vport_rdma_multicast_packets", metric: semconv.PortPackets},

	{name: "{rx,tx}_prioN_pause", metric: semconv.PauseFrames},
	{name: "{rx,tx}_global_pause", metric: semconv.PauseFrames},
	{name: "{rx,tx}_prioN_pause_duration", metric: semconv.PauseTime, scale: series.Microseconds},
	{name: "{rx,tx}_global_pause_duration", metric: semconv.PauseTime, scale: series.Microseconds},
	{name: "rx_prioN_pause_transition", metric: semconv.PauseTransitions, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "rx_global_pause_transition", metric: semconv.PauseTransitions, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "tx_pause_storm_warning_events", metric: semconv.PauseStorms, key: semconv.SeverityKey, value: "warning"},
	{name: "tx_pause_storm_error_events", metric: semconv.PauseStorms, key: semconv.SeverityKey, value: "error"},

	{name: "{rx,tx}_prioN_bytes", metric: semconv.PriorityIO},
	{name: "{rx,tx}_prioN_packets", metric: semconv.PriorityPackets},
	{name: "rx_prioN_discards", metric: semconv.PriorityDiscards},
	{name: "rx_prioN_buf_discard", metric: semconv.PriorityBufferDiscards},
	{name: "rx_prioN_cong_discard", metric: semconv.PriorityCongestionDiscards},
	{name: "rx_prioN_marked", metric: semconv.PriorityECNMarks},

	{name: "rx_bits_phy", metric: semconv.PhyReceivedBits}, // Linux 6.12 documents it, but does not have it.
	{name: "rx_corrected_bits_phy", metric: semconv.PhyCorrectedBits},
	{name: "rx_crc_errors_phy", metric: semconv.PhyCRCErrors},
	{name: "rx_symbol_err_phy", metric: semconv.PhySymbolErrors},
	{name: "rx_pcs_symbol_err_phy", metric: semconv.PhyPCSSymbolErrors},
	{name: "rx_err_lane_N_phy", metric: semconv.PhyLaneErrors},
	{name: "rx_oversize_pkts_phy", metric: semconv.PhyLengthErrors},
	{name: "rx_in_range_len_errors_phy", metric: semconv.PhyLengthErrors},
	{name: "rx_out_of_range_len_phy", metric: semconv.PhyLengthErrors},
	{name: "link_down_events_phy", metric: semconv.PhyLinkDownEvents, rule: series.Wraps},
	{name: "module_unplug", metric: semconv.PhyModuleEvents, key: semconv.ModuleEventKey, value: "unplug"},
	{name: "module_bus_stuck", metric: semconv.PhyModuleEvents, key: semconv.ModuleEventKey, value: "bus_stuck"},
	{name: "module_high_temp", metric: semconv.PhyModuleEvents, key: semconv.ModuleEventKey, value: "high_temp"},
	{name: "module_bad_shorted", metric: semconv.PhyModuleEvents, key: semconv.ModuleEventKey, value: "bad_shorted"},
	{name: "{rx,tx}_discards_phy", metric: semconv.PhyDiscards},
	{name: "rx_buffer_passed_thres_phy", metric: semconv.PhyBufferAlmostFull},
	{name: "tx_errors_phy", metric: semconv.PhyTransmitErrors},
	{name: "{rx,tx}_pause_ctrl_phy", metric: semconv.PhyPauseFrames},

	{name: "rx_out_of_buffer", metric: semconv.NetdevOutOfBuffer, rule: series.Wraps},
	{name: "dev_internal_queue_oob", metric: semconv.DeviceOutOfBuffer, rule: series.Wraps},
	// The kernel's documentation has this name for it, and so does the demo recording of release 0.1.0.
	{name: "dev_out_of_buffer", metric: semconv.DeviceOutOfBuffer, rule: series.Wraps, supersededBy: "dev_internal_queue_oob"},

	{
		name:   "outbound_pci_stalled_rd_events",
		metric: semconv.PCIeStallTime,
		key:    semconv.OperationKey,
		value:  "read",
		scale:  series.Seconds,
		rule:   series.Wraps,
	},
	{
		name:   "outbound_pci_stalled_wr_events",
		metric: semconv.PCIeStallTime,
		key:    semconv.OperationKey,
		value:  "write",
		scale:  series.Seconds,
		rule:   series.Wraps,
	},
	{
		name:   "outbound_pci_stalled_rd",
		metric: semconv.PCIeStallUtilization,
		key:    semconv.OperationKey,
		value:  "read",
		scale:  series.Percent,
	},
	{
		name:   "outbound_pci_stalled_wr",
		metric: semconv.PCIeStallUtilization,
		key:    semconv.OperationKey,
		value:  "write",
		scale:  series.Percent,
	},
	{name: "outbound_pci_buffer_overflow", metric: semconv.PCIeOverflows},
	{name: "{rx,tx}_pci_signal_integrity", metric: semconv.PCIeSignalErrors, rule: series.Wraps},
}

// mellanox/mlx4/en_ethtool.c has the names, mlx4_stats.h the units and en_port.h the widths. The driver lists either
// the pauses of each priority or those of the whole link. Frames without a VLAN tag count for no priority.
var mlx4Statistics = []pattern{
	{name: "{rx,tx}_pause_prio_N", metric: semconv.PauseFrames},
	{name: "{rx,tx}_pause", metric: semconv.PauseFrames},
	{name: "{rx,tx}_pause_duration_prio_N", metric: semconv.PauseTime, scale: series.Microseconds},
	{name: "{rx,tx}_pause_duration", metric: semconv.PauseTime, scale: series.Microseconds},
	{name: "{rx,tx}_pause_transition_prio_N", metric: semconv.PauseTransitions},
	{name: "{rx,tx}_pause_transition", metric: semconv.PauseTransitions},
	{name: "{rx,tx}_prio_N_bytes", metric: semconv.PriorityIO},
	{name: "{rx,tx}_prio_N_packets", metric: semconv.PriorityPackets},
	{name: "rx_crc_errors", metric: semconv.PhyCRCErrors, rule: series.Wraps},
	{name: "rx_fifo_errors", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive, rule: series.Wraps},
}

// The names are in broadcom/bnxt/bnxt_ethtool.c. rx_bytes_priN and the like are left out, because each repeats the total
// of a queue that the priority shares with others. So are the PFC transitions, whose direction the source does not give.
var bnxtStatistics = []pattern{
	{name: "{rx,tx}_pfc_ena_frames_priN", metric: semconv.PauseFrames},
	{name: "{rx,tx}_pause_frames", metric: semconv.PauseFrames},
	{name: "pfc_priN_{rx,tx}_duration_us", metric: semconv.PauseTime, scale: series.Microseconds},
	{name: "rx_bits", metric: semconv.PhyReceivedBits},
	{name: "rx_corrected_bits", metric: semconv.PhyCorrectedBits},
	{name: "rx_fcs_err_frames", metric: semconv.PhyCRCErrors},
	{name: "rx_pcs_symbol_err", metric: semconv.PhyPCSSymbolErrors},
	{name: "link_down_events", metric: semconv.PhyLinkDownEvents},
	{name: "{rx,tx}_stat_discard", metric: semconv.PhyDiscards},
	{name: "rx_buffer_passed_threshold", metric: semconv.PhyBufferAlmostFull},
	{name: "tx_err", metric: semconv.PhyTransmitErrors},
}

// The names are in intel/ice/ice_ethtool.c. Intel has one counter for the frames that start a pause (XOFF), and another
// for those that end one (XON). The driver lists tx_errors.nic, but never updates it.
var iceStatistics = []pattern{
	{name: "{rx,tx}_priority_N_xoff.nic", metric: semconv.PauseFrames},
	{name: "{rx,tx}_priority_N_xon.nic", metric: semconv.PauseFrames},
	{name: "link_xoff_{rx,tx}.nic", metric: semconv.PauseFrames},
	{name: "link_xon_{rx,tx}.nic", metric: semconv.PauseFrames},
	{name: "rx_crc_errors.nic", metric: semconv.PhyCRCErrors},
	{name: "rx_dropped.nic", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "tx_dropped_link_down.nic", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Transmit},
}

// intel/i40e/i40e_ethtool.c has the counters of ice, but leaves them at 32 bits (i40e_stat_update32 in i40e_main.c).
var i40eStatistics = []pattern{
	{name: "port.{rx,tx}_priority_N_xoff_{rx,tx}", metric: semconv.PauseFrames, rule: series.Wraps},
	{name: "port.{rx,tx}_priority_N_xon_{rx,tx}", metric: semconv.PauseFrames, rule: series.Wraps},
	{name: "port.link_xoff_{rx,tx}", metric: semconv.PauseFrames, rule: series.Wraps},
	{name: "port.link_xon_{rx,tx}", metric: semconv.PauseFrames, rule: series.Wraps},
	{name: "port.rx_crc_errors", metric: semconv.PhyCRCErrors, rule: series.Wraps},
	{name: "port.rx_discards", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive, rule: series.Wraps},
	{
		name:   "port.tx_dropped_link_down",
		metric: semconv.PhyDiscards,
		key:    semconv.DirectionKey,
		value:  semconv.Transmit,
		rule:   series.Wraps,
	},
}

// The names are in pensando/ionic/ionic_stats.c.
var ionicStatistics = []pattern{
	{name: "frames_{rx,tx}_pause", metric: semconv.PauseFrames},
	{name: "frames_{rx,tx}_pripause", metric: semconv.PauseFrames},
	{name: "{rx,tx}_pripause_N_1us_count", metric: semconv.PauseTime, scale: series.Microseconds},
	{
		name:   "rx_pause_1us_count",
		metric: semconv.PauseTime,
		key:    semconv.DirectionKey,
		value:  semconv.Receive,
		scale:  series.Microseconds,
	},
	{name: "frames_rx_bad_fcs", metric: semconv.PhyCRCErrors},
	{name: "frames_rx_dropped", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "frames_tx_bad", metric: semconv.PhyTransmitErrors},
}

// The names are in hisilicon/hns3/hns3pf/hclge_main.c. Its pause times are left out, because it does not give their unit.
var hns3Statistics = []pattern{
	{name: "mac_{rx,tx}_pfc_priN_pkt_num", metric: semconv.PauseFrames},
	{name: "mac_{rx,tx}_mac_pause_num", metric: semconv.PauseFrames},
	{name: "mac_rx_fcs_err_pkt_num", metric: semconv.PhyCRCErrors},
	{name: "mac_tx_err_all_pkt_num", metric: semconv.PhyTransmitErrors},
}

// The names are in qlogic/qede/qede_ethtool.c. The BRB is the port's receive buffer. link_change_count is left out,
// because it also counts when the link comes up.
var qedeStatistics = []pattern{
	{name: "{rx,tx}_pause_frames", metric: semconv.PauseFrames},
	{name: "{rx,tx}_pfc_frames", metric: semconv.PauseFrames},
	{name: "rx_crc_errors", metric: semconv.PhyCRCErrors},
	{name: "brb_discards", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
}

// The names are in chelsio/cxgb4/cxgb4_ethtool.c, and the widths in struct port_stats of cxgb4.h. PPP is Chelsio's word
// for PFC. A port drops received frames when one of its four groups of buffers overflows.
var cxgb4Statistics = []pattern{
	{name: "{rx,tx}_pppN_frames", metric: semconv.PauseFrames},
	{name: "{rx,tx}_pause_frames", metric: semconv.PauseFrames},
	{name: "rx_fcs_errors", metric: semconv.PhyCRCErrors},
	{name: "rx_symbol_errors", metric: semconv.PhySymbolErrors},
	{name: "rx_bg0_frames_dropped", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "rx_bg1_frames_dropped", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "rx_bg2_frames_dropped", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "rx_bg3_frames_dropped", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Receive},
	{name: "tx_frames_dropped", metric: semconv.PhyDiscards, key: semconv.DirectionKey, value: semconv.Transmit},
	{name: "tx_error_frames", metric: semconv.PhyTransmitErrors},
}

// The names are in emulex/benet/be_ethtool.c, and the widths in struct be_drv_stats of be.h.
var be2netStatistics = []pattern{
	{name: "rx_pause_frames", metric: semconv.PauseFrames, key: semconv.DirectionKey, value: semconv.Receive, rule: series.Wraps},
	{
		name:   "rx_priority_pause_frames",
		metric: semconv.PauseFrames,
		key:    semconv.DirectionKey,
		value:  semconv.Receive,
		rule:   series.Wraps,
	},
	{name: "tx_pauseframes", metric: semconv.PauseFrames, key: semconv.DirectionKey, value: semconv.Transmit, rule: series.Wraps},
	{
		name:   "tx_priority_pauseframes",
		metric: semconv.PauseFrames,
		key:    semconv.DirectionKey,
		value:  semconv.Transmit,
		rule:   series.Wraps,
	},
	{name: "rx_crc_errors", metric: semconv.PhyCRCErrors, rule: series.Wraps},
}
