//go:build lab

package lab

import (
	"fmt"
	"strings"
)

// These tables are written from the mlx5 driver's source, and share nothing with the product's.

// origin says that a field of the firmware shows in the kernel under a name, and is exported in a series.
// Origins of the same series are added up.
type origin struct {
	name  string
	field string
	// series is the metric without "rdma.", and then the values of its attributes in the order of their keys.
	// The device, the port and the netdev are left out.
	series string
	unit   string
}

// scale returns what one count of an origin adds to its series.
func (o origin) scale() float64 {
	switch {
	case strings.HasSuffix(o.field, "pause_duration"): // The field counts microseconds.
		return 1e-6
	case o.isLevel(): // The field is a percentage.
		return 0.01
	default:
		return 1
	}
}

func (o origin) isLevel() bool {
	return o.field == "pcie.outbound_stalled_reads" || o.field == "pcie.outbound_stalled_writes"
}

// The two counters of four bits share a field.
const (
	integrityErrors = "ib.link_overrun_errors, upper half"
	overrunErrors   = "ib.link_overrun_errors, lower half"
)

// standardOrigins are the files of counters/, by drivers/infiniband/hw/mlx5/mad.c and core/sysfs.c.
// The driver divides octets by four, so the metric is the field again.
func standardOrigins() []origin {
	return []origin{
		{"port_rcv_data", "vport.received_ib_unicast.octets", "port.io receive", "By"},
		{"port_rcv_data", "vport.received_ib_multicast.octets", "port.io receive", "By"},
		{"port_xmit_data", "vport.transmitted_ib_unicast.octets", "port.io transmit", "By"},
		{"port_xmit_data", "vport.transmitted_ib_multicast.octets", "port.io transmit", "By"},
		{"port_rcv_packets", "vport.received_ib_unicast.packets", "port.packets receive", "{packet}"},
		{"port_rcv_packets", "vport.received_ib_multicast.packets", "port.packets receive", "{packet}"},
		{"port_xmit_packets", "vport.transmitted_ib_unicast.packets", "port.packets transmit", "{packet}"},
		{"port_xmit_packets", "vport.transmitted_ib_multicast.packets", "port.packets transmit", "{packet}"},
		{"unicast_rcv_packets", "vport.received_ib_unicast.packets", "port.unicast_rcv_packets", "{packet}"},
		{"unicast_xmit_packets", "vport.transmitted_ib_unicast.packets", "port.unicast_xmit_packets", "{packet}"},
		{"multicast_rcv_packets", "vport.received_ib_multicast.packets", "port.multicast_rcv_packets", "{packet}"},
		{"multicast_xmit_packets", "vport.transmitted_ib_multicast.packets", "port.multicast_xmit_packets", "{packet}"},

		{"symbol_error", "ib.symbol_error_counter", "port.symbol_error", "{error}"},
		{"link_error_recovery", "ib.link_error_recovery_counter", "port.link_error_recovery", "{recovery}"},
		{"link_downed", "ib.link_downed_counter", "port.link_downed", "{event}"},
		{"port_rcv_errors", "ib.port_rcv_errors", "port.rcv_errors", "{packet}"},
		{"port_rcv_remote_physical_errors", "ib.port_rcv_remote_physical_errors", "port.rcv_remote_physical_errors", "{packet}"},
		{"port_rcv_switch_relay_errors", "ib.port_rcv_switch_relay_errors", "port.rcv_switch_relay_errors", "{packet}"},
		{"port_rcv_constraint_errors", "ib.port_rcv_constraint_errors", "port.rcv_constraint_errors", "{packet}"},
		{"port_xmit_constraint_errors", "ib.port_xmit_constraint_errors", "port.xmit_constraint_errors", "{packet}"},
		{"port_xmit_discards", "ib.port_xmit_discards", "port.xmit_discards", "{packet}"},
		{"port_xmit_wait", "ib.port_xmit_wait", "port.xmit_wait", "{tick}"},
		{"VL15_dropped", "ib.vl_15_dropped", "port.vl15_dropped", "{packet}"},
		{"local_link_integrity_errors", integrityErrors, "port.local_link_integrity_errors", "{error}"},
		{"excessive_buffer_overrun_errors", overrunErrors, "port.excessive_buffer_overrun_errors", "{error}"},
	}
}

// hardwareOrigins are the hardware counters, by drivers/infiniband/hw/mlx5/counters.c. optional has the field of
// each optional counter that is enabled.
func hardwareOrigins(optional map[string]string) []origin {
	origins := []origin{
		{"rp_cnp_handled", "congestion.rp_cnp_handled", "port.cnp.packets receive", "{packet}"},
		{"rp_cnp_ignored", "congestion.rp_cnp_ignored", "port.cnp.packets receive", "{packet}"},
		{"np_cnp_sent", "congestion.np_cnp_sent", "port.cnp.packets transmit", "{packet}"},
		{"np_ecn_marked_roce_packets", "congestion.np_ecn_marked_roce_packets", "port.ecn_marks", "{packet}"},
		{"roce_adp_retrans", "q1.roce_adp_retrans", "port.retransmits", "{retransmit}"},
		{"local_ack_timeout_err", "q1.local_ack_timeout_err", "port.timeouts", "{timeout}"},
		{"out_of_sequence", "q1.out_of_sequence", "port.out_of_sequence", "{packet}"},
		{"out_of_buffer", "q1.out_of_buffer", "port.out_of_buffer", "{packet}"},
	}
	// The driver names each counter after its field.
	add := func(block, unit, names string) {
		for name := range strings.FieldsSeq(names) {
			origins = append(origins, origin{name, block + "." + name, "mlx5." + name, unit})
		}
	}
	add("q1", "{request}", "rx_write_requests rx_read_requests rx_atomic_requests duplicate_request")
	add("q1", "{packet}", "out_of_buffer out_of_sequence rnr_nak_retry_err packet_seq_err roce_slow_restart_cnps")
	add("q1", "{completion}", "req_cqe_error req_cqe_flush_error resp_cqe_error resp_cqe_flush_error")
	add("q1", "{error}", "implied_nak_seq_err req_remote_invalid_request req_remote_access_errors resp_local_length_error resp_remote_access_errors")
	add("q1", "{timeout}", "local_ack_timeout_err roce_adp_retrans_to")
	add("q1", "{retransmit}", "roce_adp_retrans")
	add("q1", "{event}", "roce_slow_restart")
	add("q1", "{transition}", "roce_slow_restart_trans")
	add("congestion", "{packet}", "rp_cnp_handled rp_cnp_ignored np_cnp_sent np_ecn_marked_roce_packets")
	add("extended", "{packet}", "rx_icrc_encapsulated")
	if kernelSeries() != "6.1" {
		add("q1", "{request}", "rx_dct_connect")
		add("q1", "{error}", "req_transport_retries_exceeded req_rnr_retries_exceeded")
	}
	for name, field := range optional {
		origins = append(origins, origin{name, field, "mlx5." + name, "{packet}"})
	}
	return origins
}

// moduleEvents are counted by the driver. The knobs make the model send one; their numbers are in the driver's lib/events.h.
var moduleEvents = []struct{ name, knobs string }{
	{"unplug", "knob.module_status=2"},
	{"bus_stuck", "knob.module_error=2 knob.module_status=3"},
	{"high_temp", "knob.module_error=6 knob.module_status=3"},
	{"bad_shorted", "knob.module_error=7 knob.module_status=3"},
}

// statisticsOrigins are the ethtool statistics that do not depend on the pause settings, by
// drivers/net/ethernet/mellanox/mlx5/core/en_stats.c.
func statisticsOrigins() []origin {
	origins := []origin{
		{"rx_out_of_buffer", "q2.out_of_buffer", "port.netdev.out_of_buffer", "{packet}"},
		{"dev_internal_queue_oob", "vnic.internal_rq_out_of_buffer", "device.out_of_buffer", "{packet}"},

		{"rx_crc_errors_phy", "ieee.a_frame_check_sequence_errors", "port.phy.crc_errors", "{frame}"},
		{"rx_symbol_err_phy", "ieee.a_symbol_error_during_carrier", "port.phy.symbol_errors", "{frame}"},
		{"rx_in_range_len_errors_phy", "ieee.a_in_range_length_errors", "port.phy.length_errors", "{frame}"},
		{"rx_out_of_range_len_phy", "ieee.a_out_of_range_length_field", "port.phy.length_errors", "{frame}"},
		{"rx_oversize_pkts_phy", "ieee.a_frame_too_long_errors", "port.phy.length_errors", "{frame}"},
		{"rx_pause_ctrl_phy", "ieee.a_pause_mac_ctrl_frames_received", "port.phy.pause_frames receive", "{frame}"},
		{"tx_pause_ctrl_phy", "ieee.a_pause_mac_ctrl_frames_transmitted", "port.phy.pause_frames transmit", "{frame}"},
		{"rx_discards_phy", "rfc2863.if_in_discards", "port.phy.discards receive", "{packet}"},
		{"tx_discards_phy", "rfc2863.if_out_discards", "port.phy.discards transmit", "{packet}"},
		{"tx_errors_phy", "rfc2863.if_out_errors", "port.phy.transmit_errors", "{packet}"},
		{"link_down_events_phy", "phy.link_down_events", "port.phy.link_down_events", "{event}"},
		{"rx_pcs_symbol_err_phy", "phy_statistics.phy_symbol_errors", "port.phy.pcs_symbol_errors", "{error}"},
		{"rx_corrected_bits_phy", "phy_statistics.phy_corrected_bits", "port.phy.corrected_bits", "{bit}"},
		{"rx_buffer_passed_thres_phy", "extended.rx_buffer_almost_full", "port.phy.buffer_almost_full", "{event}"},

		{"tx_pause_storm_warning_events", "prio0.device_stall_minor_watermark_cnt", "port.pause.storms warning", "{storm}"},
		{"tx_pause_storm_error_events", "prio0.device_stall_critical_watermark_cnt", "port.pause.storms error", "{storm}"},

		{"rx_pci_signal_integrity", "pcie.rx_errors", "device.pcie.signal_integrity_errors receive", "{error}"},
		{"tx_pci_signal_integrity", "pcie.tx_errors", "device.pcie.signal_integrity_errors transmit", "{error}"},
		{"outbound_pci_buffer_overflow", "pcie.tx_overflow_buffer_pkt", "device.pcie.overflows", "{packet}"},
		{"outbound_pci_stalled_rd", "pcie.outbound_stalled_reads", "device.pcie.stall.utilization read", "1"},
		{"outbound_pci_stalled_wr", "pcie.outbound_stalled_writes", "device.pcie.stall.utilization write", "1"},
		{"outbound_pci_stalled_rd_events", "pcie.outbound_stalled_reads_events", "device.pcie.stall.time read", "s"},
		{"outbound_pci_stalled_wr_events", "pcie.outbound_stalled_writes_events", "device.pcie.stall.time write", "s"},
	}
	for _, event := range moduleEvents {
		origins = append(origins, origin{"module_" + event.name, event.knobs, "port.phy.module_events " + event.name, "{event}"})
	}
	origins = append(origins, numbered(4, []origin{
		{"rx_err_lane_#_phy", "phy_statistics.phy_corrected_bits_lane#", "port.phy.lane_errors #", "{bit}"},
	})...)
	return append(origins, numbered(8, []origin{
		{"rx_prio#_bytes", "prio#.rx_octets", "port.priority.io receive #", "By"},
		{"tx_prio#_bytes", "prio#.tx_octets", "port.priority.io transmit #", "By"},
		{"rx_prio#_packets", "prio#.rx_frames", "port.priority.packets receive #", "{packet}"},
		{"tx_prio#_packets", "prio#.tx_frames", "port.priority.packets transmit #", "{packet}"},
		{"rx_prio#_discards", "prio#.rx_discards", "port.priority.discards #", "{packet}"},
		{"rx_prio#_buf_discard", "tc#.no_buffer_discard_uc", "port.priority.buf_discards #", "{packet}"},
		{"rx_prio#_cong_discard", "tc_congestion#.wred_discard", "port.priority.cong_discards #", "{packet}"},
		{"rx_prio#_marked", "tc_congestion#.ecn_marked_tc", "port.priority.ecn_marks #", "{packet}"},
	})...)
}

// globalPauseOrigins are listed while the whole link can be paused. The firmware counts them as priority 0.
func globalPauseOrigins() []origin {
	return []origin{
		{"rx_global_pause", "prio0.rx_pause", "port.pause.frames receive", "{frame}"},
		{"tx_global_pause", "prio0.tx_pause", "port.pause.frames transmit", "{frame}"},
		{"rx_global_pause_duration", "prio0.rx_pause_duration", "port.pause.time receive", "s"},
		{"tx_global_pause_duration", "prio0.tx_pause_duration", "port.pause.time transmit", "s"},
		{"rx_global_pause_transition", "prio0.rx_pause_transition", "port.pause.transitions receive", "{transition}"},
	}
}

// pfcOrigins are listed while PFC is on for all priorities.
func pfcOrigins() []origin {
	return numbered(8, []origin{
		{"rx_prio#_pause", "prio#.rx_pause", "port.pause.frames receive #", "{frame}"},
		{"tx_prio#_pause", "prio#.tx_pause", "port.pause.frames transmit #", "{frame}"},
		{"rx_prio#_pause_duration", "prio#.rx_pause_duration", "port.pause.time receive #", "s"},
		{"tx_prio#_pause_duration", "prio#.tx_pause_duration", "port.pause.time transmit #", "s"},
		{"rx_prio#_pause_transition", "prio#.rx_pause_transition", "port.pause.transitions receive #", "{transition}"},
	})
}

// standInOrigins are the statistics that give the port's traffic where counters/ cannot be read.
func standInOrigins() []origin {
	return []origin{
		{"rx_vport_rdma_unicast_bytes", "vport.received_ib_unicast.octets", "port.io receive", "By"},
		{"rx_vport_rdma_multicast_bytes", "vport.received_ib_multicast.octets", "port.io receive", "By"},
		{"tx_vport_rdma_unicast_bytes", "vport.transmitted_ib_unicast.octets", "port.io transmit", "By"},
		{"tx_vport_rdma_multicast_bytes", "vport.transmitted_ib_multicast.octets", "port.io transmit", "By"},
		{"rx_vport_rdma_unicast_packets", "vport.received_ib_unicast.packets", "port.packets receive", "{packet}"},
		{"rx_vport_rdma_multicast_packets", "vport.received_ib_multicast.packets", "port.packets receive", "{packet}"},
		{"tx_vport_rdma_unicast_packets", "vport.transmitted_ib_unicast.packets", "port.packets transmit", "{packet}"},
		{"tx_vport_rdma_multicast_packets", "vport.transmitted_ib_multicast.packets", "port.packets transmit", "{packet}"},
	}
}

// numbered repeats origins with each number below count in place of "#".
func numbered(count int, templates []origin) []origin {
	var origins []origin
	for number := range count {
		fill := strings.NewReplacer("#", fmt.Sprint(number)).Replace
		for _, o := range templates {
			origins = append(origins, origin{fill(o.name), fill(o.field), fill(o.series), o.unit})
		}
	}
	return origins
}
