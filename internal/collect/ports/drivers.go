package ports

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// driver says what a driver's hardware counters mean. The kernel gives neither their kind nor their width.
type driver struct {
	name        string
	buses       []string // how the names of its devices' bus drivers begin
	hasStandard bool     // its traffic is in counters/
	growing     string   // patterns of the counters known to only grow
	narrow      string   // patterns of those that wrap at 32 bits
	wide        string   // and of the exceptions
	feeds       []Feed
}

// Feed says which counters are added up for a vendor-neutral metric.
type Feed struct {
	Metric, Direction string
	Counters          []string
}

func (f Feed) isTraffic() bool { return f.Metric == semconv.PortIO || f.Metric == semconv.PortPackets }

func matches(patterns, name string) bool {
	return patterns != "" && collect.Filter{Include: strings.Fields(patterns)}.Allows(name)
}

func (d *driver) rule(name string) collect.Rule {
	if matches(d.narrow, name) && !matches(d.wide, name) {
		return collect.Wraps
	}
	return collect.Cleared
}

func (f *family) grows(d *driver, name string) bool {
	return matches(d.growing, name) || d == mlx5 && f.mlx5[strings.TrimPrefix(name, "vport_")] != nil
}

// feed takes counters with spaces between them: one list, or one for receive and one for transmit.
func feed(metric string, lists ...string) []Feed {
	if len(lists) == 1 {
		return []Feed{{metric, "", strings.Fields(lists[0])}}
	}
	return []Feed{{metric, semconv.Receive, strings.Fields(lists[0])}, {metric, semconv.Transmit, strings.Fields(lists[1])}}
}

var mlx5 = &driver{
	name: "mlx5", buses: []string{"mlx5"}, hasStandard: true,
	narrow: "*", wide: "np_* rp_* rx_icrc_encapsulated cc_* rdma_*",
	feeds: slices.Concat(
		feed(semconv.PortIO, "rdma_rx_bytes", "rdma_tx_bytes"),
		feed(semconv.PortPackets, "rdma_rx_packets", "rdma_tx_packets"),
		feed(semconv.PortCNPPackets, "rp_cnp_handled rp_cnp_ignored", "np_cnp_sent"),
		feed(semconv.PortECNMarks, "np_ecn_marked_roce_packets"),
		feed(semconv.PortRetransmits, "roce_adp_retrans"),
		feed(semconv.PortTimeouts, "local_ack_timeout_err"),
		feed(semconv.PortOutOfSequence, "out_of_sequence"),
		feed(semconv.PortOutOfBuffer, "out_of_buffer")),
}

var rxe = &driver{
	name: "rxe", buses: []string{"rdma_rxe"},
	growing: `sent_pkts rcvd_pkts duplicate_request out_of_seq_request rcvd_rnr_err send_rnr_err rcvd_seq_err ack_deferred
		retry_exceeded_err retry_rnr_exceeded_err completer_retry_err send_err link_downed rdma_sends rdma_recvs`,
	feeds: slices.Concat(
		feed(semconv.PortPackets, "rcvd_pkts", "sent_pkts"),
		feed(semconv.PortRetransmits, "completer_retry_err"),
		feed(semconv.PortOutOfSequence, "out_of_seq_request"),
		feed(semconv.PortOutOfBuffer, "send_rnr_err")),
}

var drivers = []*driver{mlx5, rxe, {
	name: "bnxt_re", buses: []string{"bnxt"},
	growing: `[rt]x_*pkts [rt]x_*bytes [rt]x_*_req [rt]x_read_resp [rt]x_roce_errors [rt]x_roce_discards rx_out_of_buffer res_* *_err
		resize_cq_cnt recoverable_errors to_retransmits *_naks_rcvd max_retry_exceeded missing_resp dup_req oos_drop_count
		pacing_reschedule pacing_complete pacing_alerts`,
	feeds: slices.Concat(
		feed(semconv.PortIO, "rx_bytes", "tx_bytes"),
		feed(semconv.PortPackets, "rx_pkts", "tx_pkts"),
		feed(semconv.PortCNPPackets, "rx_cnp_pkts", "tx_cnp_pkts"),
		feed(semconv.PortECNMarks, "rx_ecn_marked_pkts"),
		feed(semconv.PortRetransmits, "to_retransmits"),
		feed(semconv.PortTimeouts, "to_retransmits"),
		feed(semconv.PortOutOfSequence, "oos_drop_count"),
		feed(semconv.PortOutOfBuffer, "rx_out_of_buffer")),
}, {
	name: "efa", buses: []string{"efa"},
	growing: "*_bytes *_pkts *_wrs *_err *_cmds rx_drops keep_alive_rcvd",
	feeds:   slices.Concat(feed(semconv.PortIO, "rx_bytes", "tx_bytes"), feed(semconv.PortPackets, "rx_pkts", "tx_pkts")),
}, {
	name: "irdma", buses: []string{"irdma", "ice", "i40e", "idpf"},
	growing: "ip[46]In* ip[46]Out* tcp*Segs tcpIn*Errors iw*Rdma* cnpSent cnpHandled cnpIgnored [RT]xUDP RxECNMrkd rxVlanErrors",
	feeds: slices.Concat(
		feed(semconv.PortIO, "ip4InOctets ip6InOctets", "ip4OutOctets ip6OutOctets"),
		feed(semconv.PortPackets, "ip4InPkts ip6InPkts", "ip4OutPkts ip6OutPkts"),
		feed(semconv.PortCNPPackets, "cnpHandled cnpIgnored", "cnpSent"),
		feed(semconv.PortECNMarks, "RxECNMrkd"),
		feed(semconv.PortRetransmits, "tcpRetransSegs")),
}, {
	name: "erdma", buses: []string{"erdma"},
	growing: "[rt]x_packets_cnt [rt]x_bytes_cnt tx_reqs_cnt [rt]x_*_drop_cnt",
	feeds:   slices.Concat(feed(semconv.PortIO, "rx_bytes_cnt", "tx_bytes_cnt"), feed(semconv.PortPackets, "rx_packets_cnt", "tx_packets_cnt")),
}, {
	name: "hns", buses: []string{"hns"},
	growing: "*_pkt ecn_doorbell trp_rx_sof cq_cqe cq_poe cq_notify",
	feeds:   slices.Concat(feed(semconv.PortPackets, "rx_pkt", "tx_pkt"), feed(semconv.PortCNPPackets, "rx_cnp_pkt", "tx_cnp_pkt")),
}, {
	name: "mana", buses: []string{"mana"},
	growing: "requester_* responder_* nak_* [rt]x_bytes [rt]x_packets [rt]x_*_requests sent_cnps received_ecns",
	feeds:   slices.Concat(feed(semconv.PortIO, "rx_bytes", "tx_bytes"), feed(semconv.PortPackets, "rx_packets", "tx_packets")),
}, {
	name: "ionic", buses: []string{"ionic"},
	growing: "[rt]x_rdma_*_bytes [rt]x_rdma_*_pkts req_[rt]x_* resp_[rt]x_*",
	feeds: slices.Concat(
		feed(semconv.PortIO, "rx_rdma_ucast_bytes rx_rdma_mcast_bytes", "tx_rdma_ucast_bytes tx_rdma_mcast_bytes"),
		feed(semconv.PortPackets, "rx_rdma_ucast_pkts rx_rdma_mcast_pkts", "tx_rdma_ucast_pkts tx_rdma_mcast_pkts"),
		feed(semconv.PortCNPPackets, "rx_rdma_cnp_pkts", "tx_rdma_cnp_pkts"),
		feed(semconv.PortECNMarks, "rx_rdma_ecn_pkts"),
		feed(semconv.PortOutOfSequence, "resp_rx_outouf_seq"), // as the firmware spells it
		feed(semconv.PortOutOfBuffer, "resp_rx_outof_buf")),
}, {
	name: "hfi1", buses: []string{"hfi1"}, hasStandard: true,
	growing: `Tx* Rx* Rc* Xmit* SwLink* UnknownFrame LoopPkts *Nak PktDrop DmaWait RdmaSeq Unaligned
		DRIVER_*Intr DRIVER_*Errs DRIVER_*Full DRIVER_NoPIOBufs`,
	narrow: "*,32",
	feeds:  slices.Concat(feed(semconv.PortRetransmits, "RcResend"), feed(semconv.PortTimeouts, "RcTimeOut")),
}, {
	name: "mlx4", buses: []string{"mlx4"}, hasStandard: true,
	growing: "[sr]q_num_* num_cqovf", narrow: "*",
}, {
	name: "cxgb4", buses: []string{"cxgb4"},
	growing: "ip[46]*Segs ip[46]OutRsts",
}}

var unknownDriver = &driver{}

func driverNamed(bus string) *driver {
	for _, d := range drivers {
		if slices.ContainsFunc(d.buses, func(prefix string) bool { return strings.HasPrefix(bus, prefix) }) {
			return d
		}
	}
	return unknownDriver
}

// Feeds visits what each driver gives to the vendor-neutral metrics, for the manual.
func Feeds(visit func(driver string, feeds []Feed)) {
	for _, d := range drivers {
		visit(d.name, d.feeds)
	}
}
