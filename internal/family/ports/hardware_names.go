package ports

import "github.com/otelrdma/otelrdma/semconv"

// The files named here are below drivers/infiniband in Linux 6.12. testdata/counters has every name of every driver.

// mlx5 (hw/mlx5/counters.c) has no list of its own, as each of its counters is in the catalogue. Those of a queue
// counter set have 32 bits. The congestion counters, the port's register and the optional counters have 64.
var mlx5 = &driver{
	name:        "mlx5",
	buses:       []string{"mlx5"},
	hasStandard: true,
	narrow:      "*",
	wide:        "np_* rp_* rx_icrc_encapsulated cc_* rdma_*",
	feeds: []metricFeed{
		received(semconv.PortIO, "rdma_rx_bytes"),
		sent(semconv.PortIO, "rdma_tx_bytes"),
		received(semconv.PortPackets, "rdma_rx_packets"),
		sent(semconv.PortPackets, "rdma_tx_packets"),
		received(semconv.PortCNPPackets, "rp_cnp_handled + rp_cnp_ignored"),
		sent(semconv.PortCNPPackets, "np_cnp_sent"),
		feed(semconv.PortECNMarks, "np_ecn_marked_roce_packets"),
		feed(semconv.PortRetransmits, "roce_adp_retrans"),
		feed(semconv.PortTimeouts, "local_ack_timeout_err"),
		feed(semconv.PortOutOfSequence, "out_of_sequence"),
		feed(semconv.PortOutOfBuffer, "out_of_buffer"),
	},
}

// mlx4 (hw/mlx4/main.c) names a counter after the queue that met the event: sq is the requester and rq the responder.
var mlx4 = &driver{
	name:        "mlx4",
	buses:       []string{"mlx4"},
	hasStandard: true,
	growing:     "[sr]q_num_* num_cqovf",
	narrow:      "*",
	feeds: []metricFeed{
		feed(semconv.PortTimeouts, "sq_num_to"),
		feed(semconv.PortOutOfSequence, "rq_num_oos"),
		feed(semconv.PortOutOfBuffer, "rq_num_rnr"),
	},
}

// bnxt (hw/bnxt_re/hw_counters.c) took many of mlx5's names in August 2025, and Broadcom's own driver took more.
// The counters behind them are the same as before, and have 64 bits. Broadcom's driver lists roce_adp_retrans but
// never fills it in, so retransmits stay with the counter that was to_retransmits.
var bnxt = &driver{
	name:  "bnxt_re",
	buses: []string{"bnxt"},
	growing: `[rt]x_*pkts [rt]x_*bytes [rt]x_*_req [rt]x_read_resp [rt]x_roce_errors [rt]x_roce_discards rx_out_of_buffer
		res_* *_err resize_cq_cnt recoverable_errors to_retransmits *_naks_rcvd max_retry_exceeded missing_resp dup_req
		oos_drop_count pacing_reschedule pacing_complete pacing_alerts

		rx_*_requests req_* resp_* duplicate_request out_of_sequence out_of_buffer np_cnp_pkts np_cnp_sent
		np_ecn_marked_roce_packets rp_cnp_handled rp_cnp_ignored roce_adp_retrans* roce_slow_restart* rx_icrc_encapsulated`,
	levels: "active_* watermark_* db_fifo_register",
	feeds: []metricFeed{
		received(semconv.PortIO, "rx_bytes"),
		sent(semconv.PortIO, "tx_bytes"),
		received(semconv.PortPackets, "rx_pkts"),
		sent(semconv.PortPackets, "tx_pkts"),
		received(semconv.PortCNPPackets, "rx_cnp_pkts", "rp_cnp_handled + rp_cnp_ignored"),
		sent(semconv.PortCNPPackets, "tx_cnp_pkts", "np_cnp_pkts", "np_cnp_sent"),
		feed(semconv.PortECNMarks, "rx_ecn_marked_pkts", "np_ecn_marked_roce_packets"),
		feed(semconv.PortRetransmits, "to_retransmits", "local_ack_timeout_err"),
		feed(semconv.PortTimeouts, "to_retransmits", "local_ack_timeout_err"),
		feed(semconv.PortOutOfSequence, "oos_drop_count", "out_of_sequence"),
		feed(semconv.PortOutOfBuffer, "rx_out_of_buffer", "out_of_buffer"),
	},
}

// irdma (hw/irdma/verbs.c) extends the hardware's narrower counters to 64 bits (irdma_update_stats in ctrl.c).
// With its third generation it dropped the prefixes "tcp" and "iw", and added names that hold spaces.
var irdma = &driver{
	name:              "irdma",
	buses:             []string{"irdma", "ice", "i40e", "idpf"},
	hasCurrentTraffic: true,
	growing: `ip[46]In* ip[46]Out* tcp*Segs tcpIn*Errors iw*Rdma* cnpSent cnpHandled cnpIgnored [RT]xUDP RxECNMrkd rxVlanErrors

		InSegs OutSegs RetransSegs InOptErrors InProtoErrors InRdma* OutRdma* RdmaBnd RdmaInv
		RNR?sent RNR?received [io]rd?limit?count [RT]x?atomics Nak?Sequence?Error* RTO Rcvd?Out?of?order?packets CRC?errors`,
	feeds: []metricFeed{
		received(semconv.PortIO, "ip4InOctets + ip6InOctets"),
		sent(semconv.PortIO, "ip4OutOctets + ip6OutOctets"),
		received(semconv.PortPackets, "ip4InPkts + ip6InPkts"),
		sent(semconv.PortPackets, "ip4OutPkts + ip6OutPkts"),
		received(semconv.PortCNPPackets, "cnpHandled + cnpIgnored"),
		sent(semconv.PortCNPPackets, "cnpSent"),
		feed(semconv.PortECNMarks, "RxECNMrkd"),
		feed(semconv.PortRetransmits, "tcpRetransSegs", "RetransSegs"),
		feed(semconv.PortTimeouts, "RTO"),
		feed(semconv.PortOutOfSequence, "Rcvd Out of order packets"),
		feed(semconv.PortOutOfBuffer, "RNR sent"),
	},
}

// ionic (hw/ionic/ionic_hw_stats.c, after Linux 6.12) takes its names and widths from the firmware. Since the
// widths cannot be seen from here, a fall is taken for a reset.
var ionic = &driver{
	name:    "ionic",
	buses:   []string{"ionic"},
	growing: "[rt]x_rdma_*_bytes [rt]x_rdma_*_pkts tx_rdma_*ack_timeout req_[rt]x_* resp_[rt]x_*",
	feeds: []metricFeed{
		received(semconv.PortIO, "rx_rdma_ucast_bytes + rx_rdma_mcast_bytes"),
		sent(semconv.PortIO, "tx_rdma_ucast_bytes + tx_rdma_mcast_bytes"),
		received(semconv.PortPackets, "rx_rdma_ucast_pkts + rx_rdma_mcast_pkts"),
		sent(semconv.PortPackets, "tx_rdma_ucast_pkts + tx_rdma_mcast_pkts"),
		received(semconv.PortCNPPackets, "rx_rdma_cnp_pkts"),
		sent(semconv.PortCNPPackets, "tx_rdma_cnp_pkts"),
		feed(semconv.PortECNMarks, "rx_rdma_ecn_pkts"),
		feed(semconv.PortRetransmits, "tx_rdma_retx_pkts"),
		feed(semconv.PortTimeouts, "tx_rdma_ack_timeout"),
		feed(semconv.PortOutOfSequence, "resp_rx_outouf_seq"), // The firmware spells it so.
		feed(semconv.PortOutOfBuffer, "resp_rx_outof_buf"),
	},
}

// hns (hw/hns/hns_roce_main.c) has counters only on the physical functions of HIP09 and later, and none in Linux 6.1.
// The source does not say what rx_buffer is. As a level its raw value is exported, which is right either way.
var hns = &driver{
	name:    "hns",
	buses:   []string{"hns"},
	growing: "*_pkt ecn_doorbell trp_rx_sof cq_cqe cq_poe cq_notify",
	levels:  "rx_buffer",
	feeds: []metricFeed{
		received(semconv.PortPackets, "rx_pkt"),
		sent(semconv.PortPackets, "tx_pkt"),
		received(semconv.PortCNPPackets, "rx_cnp_pkt"),
		sent(semconv.PortCNPPackets, "tx_cnp_pkt"),
	},
}

// efa (hw/efa/efa_verbs.c) got its retransmission counters after Linux 6.12.
var efa = &driver{
	name:    "efa",
	buses:   []string{"efa"},
	growing: "*_bytes *_pkts *_wrs *_err *_cmds *_events rx_drops keep_alive_rcvd",
	feeds: []metricFeed{
		received(semconv.PortIO, "rx_bytes"),
		sent(semconv.PortIO, "tx_bytes"),
		received(semconv.PortPackets, "rx_pkts"),
		sent(semconv.PortPackets, "tx_pkts"),
		feed(semconv.PortRetransmits, "retrans_pkts"),
		feed(semconv.PortTimeouts, "retrans_timeout_events"),
	},
}

// erdma (hw/erdma/erdma_verbs.c) has no counters in Linux 6.1. Alibaba's own driver puts "hw_" before the hardware's
// counters, and also counts connections, commands and verbs.
var erdma = &driver{
	name:              "erdma",
	buses:             []string{"erdma"},
	hasCurrentTraffic: true,
	growing: `[rt]x_*_cnt
		hw_*_cnt listen_*_cnt accept_*_cnt reject_*cnt connect_*_cnt cmdq_*_cnt erdma_aeq_*_cnt verbs_*_cnt`,
	feeds: []metricFeed{
		received(semconv.PortIO, "rx_bytes_cnt", "hw_rx_bytes_cnt"),
		sent(semconv.PortIO, "tx_bytes_cnt", "hw_tx_bytes_cnt"),
		received(semconv.PortPackets, "rx_packets_cnt", "hw_rx_packets_cnt"),
		sent(semconv.PortPackets, "tx_packets_cnt", "hw_tx_packets_cnt"),
	},
}

// mana (hw/mana/counters.c) got all of its counters after Linux 6.12. It counts the congestion notifications that
// it sends, and the marks that it receives, only for the whole device.
var mana = &driver{
	name:  "mana",
	buses: []string{"mana"},
	growing: `request[eo]r_* responder_* nak_* general_hw_error total_fatal_error dup_rx_requests
		[rt]x_bytes [rt]x_packets [rt]x_*_requests
		received_cnps received_cnp_count sent_cnps received_ecns num_qps_congested num_qps_recovered *_events`,
	levels: "current_rate",
	feeds: []metricFeed{
		received(semconv.PortIO, "rx_bytes"),
		sent(semconv.PortIO, "tx_bytes"),
		received(semconv.PortPackets, "rx_packets"),
		sent(semconv.PortPackets, "tx_packets"),
		received(semconv.PortCNPPackets, "received_cnps"),
		feed(semconv.PortTimeouts, "requester_timeout"),
		feed(semconv.PortOutOfSequence, "responder_oos"),
		feed(semconv.PortOutOfBuffer, "responder_rnr_nak"),
	},
}

// omniPath is hfi1 (hw/hfi1/chip.c and verbs.c) or its successor hfi2, which keeps hfi1's names and adds a few.
// A name ends in ",32" if the driver calls the counter narrow, but those that it counts in software have 64 bits
// all the same.
func omniPath(name string) *driver {
	return &driver{
		name:        name,
		buses:       []string{name},
		hasStandard: true,
		growing: `Tx* Rx* Rc* Xmit* SwLink* UnknownFrame LoopPkts *Nak PktDrop DmaWait RdmaSeq Unaligned
			Cce* Dc* MISC_* Pcic* Pio* SDEDscFdCn* SDMA* SDma* Send* EgressFifo* Intr SeqDrop0 vTxWait KmemWait TidWait
			DRIVER_*Intr DRIVER_*Errs DRIVER_*Full DRIVER_NoPIOBufs`,
		levels: "DRIVER_CtxtsOpen",
		narrow: "*,32",
		wide:   "SwLink* XmitDscd* SDMA*",
		feeds: []metricFeed{
			feed(semconv.PortRetransmits, "RcResend"),
			feed(semconv.PortTimeouts, "RcTimeOut"),
			feed(semconv.PortOutOfSequence, "RcSeqNak"),
		},
	}
}

// cxgb4 (hw/cxgb4/provider.c) counts only the TCP segments of the whole adapter, whatever they carry.
var cxgb4 = &driver{
	name:            "cxgb4",
	buses:           []string{"cxgb4"},
	countsNoTraffic: true,
	growing:         "ip[46]*Segs ip[46]OutRsts",
	narrow:          "ip[46]OutRsts",
}

// rxe (sw/rxe/rxe_hw_counters.c) counts no bytes in Linux 6.12.
var rxe = &driver{
	name:              "rxe",
	buses:             []string{"rdma_rxe"},
	hasCurrentTraffic: true,
	growing: `sent_pkts rcvd_pkts sent_bytes rcvd_bytes duplicate_request out_of_seq_request rcvd_rnr_err send_rnr_err
		rcvd_seq_err ack_deferred retry_exceeded_err retry_rnr_exceeded_err completer_retry_err send_err link_downed
		rdma_sends rdma_recvs`,
	feeds: []metricFeed{
		received(semconv.PortIO, "rcvd_bytes"),
		sent(semconv.PortIO, "sent_bytes"),
		received(semconv.PortPackets, "rcvd_pkts"),
		sent(semconv.PortPackets, "sent_pkts"),
		feed(semconv.PortRetransmits, "completer_retry_err"),
		feed(semconv.PortOutOfSequence, "out_of_seq_request"),
		feed(semconv.PortOutOfBuffer, "send_rnr_err"),
	},
}
