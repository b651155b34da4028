package ports_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// hostWithCounterFiles makes a device whose hardware counters are files. Commas separate them, because names may hold spaces.
func hostWithCounterFiles(driver, counters string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddDevice("odd", driver)
	writeCounterFiles(k, counters)
	return k
}

func writeCounterFiles(k *testkit.Kernel, counters string) {
	for counter := range strings.SplitSeq(counters, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(counter), "=")
		k.Write(oddPort+"/hw_counters/"+name, value+"\n")
	}
}

// Each driver is tried twice: with the link device/driver, and without, when only its counters can identify it.
func TestLaterSpellings(t *testing.T) {
	cases := map[string]struct{ driver, counters, want string }{
		"bnxt_re after its renaming": {
			"bnxt_en",
			`rx_bytes=101, tx_bytes=102, rx_pkts=103, tx_pkts=104, local_ack_timeout_err=105, out_of_sequence=106, out_of_buffer=107,
			np_cnp_pkts=108, rp_cnp_handled=109, np_ecn_marked_roce_packets=110, duplicate_request=111, rx_write_requests=112,
			rx_read_requests=113, req_remote_access_errors=114, req_cqe_error=115, resp_local_length_error=116`,
			`port.io receive -> 101
			port.timeouts -> 105
			port.retransmits -> 105
			port.out_of_sequence -> 106
			port.out_of_buffer -> 107
			port.cnp.packets transmit -> 108
			port.cnp.packets receive -> 109
			port.ecn_marks -> 110
			port.hw_counter duplicate_request -> 111
			port.hw_gauge -> none
			mlx5.* -> none`,
		},
		"Broadcom's own driver": {
			"bnxt_en",
			`active_qps=201, rx_bytes=202, tx_bytes=203, rx_pkts=204, tx_pkts=205, local_ack_timeout_err=206, out_of_sequence=207,
			out_of_buffer=208, np_cnp_sent=209, rp_cnp_handled=210, rp_cnp_ignored=211, np_ecn_marked_roce_packets=212,
			roce_adp_retrans=213, rx_icrc_encapsulated=214`,
			`port.io transmit -> 203
			port.timeouts -> 206
			port.retransmits -> 206
			port.out_of_sequence -> 207
			port.out_of_buffer -> 208
			port.cnp.packets transmit -> 209
			port.cnp.packets receive -> 421
			port.ecn_marks -> 212
			port.hw_gauge -> 201
			mlx5.* -> none`,
		},
		"Alibaba's own erdma": {
			"erdma",
			"hw_tx_bytes_cnt=101, hw_rx_bytes_cnt=102, hw_tx_packets_cnt=103, hw_rx_packets_cnt=104, hw_rx_disable_drop_cnt=105",
			`port.io transmit -> 101
			port.io receive -> 102
			port.packets transmit -> 103
			port.packets receive -> 104
			port.hw_gauge -> none`,
		},
		"efa with retransmits": {
			"efa",
			`tx_bytes=101, rx_bytes=102, tx_pkts=103, rx_pkts=104, retrans_bytes=105, retrans_pkts=106, retrans_timeout_events=107,
			unresponsive_remote_events=108, impaired_remote_conn_events=109`,
			`port.retransmits -> 106
			port.timeouts -> 107
			port.hw_counter -> 9 points`,
		},
		"irdma's third generation": {
			"idpf",
			`ip4InOctets=101, ip4OutOctets=102, RetransSegs=103, InRdmaWrites=104, OutRdmaReads=105, InSegs=106, RNR sent=107, RTO=108,
			Rcvd Out of order packets=109, CRC errors=110`,
			`port.retransmits -> 103
			port.out_of_buffer -> 107
			port.timeouts -> 108
			port.out_of_sequence -> 109
			port.hw_counter -> 10 points`,
		},
		"mana with congestion control": {
			"mana",
			`tx_bytes=101, rx_bytes=102, requester_timeout=103, responder_oos=104, responder_rnr_nak=105, received_cnps=106,
			requestor_local_prot_error=107, general_hw_error=108, total_fatal_error=109, dup_rx_requests=110, rate_inc_events=111,
			current_rate=112`,
			`port.timeouts -> 103
			port.out_of_sequence -> 104
			port.out_of_buffer -> 105
			port.cnp.packets receive -> 106
			port.hw_gauge -> 112`,
		},
		"ionic with retransmits": {
			"ionic",
			"rx_rdma_ucast_bytes=101, tx_rdma_retx_pkts=102, tx_rdma_retx_bytes=103, tx_rdma_ack_timeout=104, tx_rdma_ccl_cts_retx_pkts=105",
			`port.retransmits -> 102
			port.timeouts -> 104
			port.hw_gauge -> none`,
		},
		"hfi2": {
			"hfi2",
			"RcResend=101, RcTimeOut=102, RcSeqNak=103, SeqNak=104",
			`port.retransmits -> 101
			port.timeouts -> 102
			port.out_of_sequence -> 103`,
		},
		"mlx4": {
			"mlx4_core",
			"sq_num_lle=101, sq_num_to=102, rq_num_oos=103, sq_num_oos=104, rq_num_rnr=105, sq_num_rnr=106",
			`port.timeouts -> 102
			port.out_of_sequence -> 103
			port.out_of_buffer -> 105`,
		},
		"rxe with bytes": {
			"rdma_rxe",
			"sent_pkts=101, sent_bytes=102, rcvd_bytes=103",
			`port.io transmit -> 102
			port.io receive -> 103`,
		},
	}
	for name, tc := range cases {
		for _, link := range []string{tc.driver, ""} {
			t.Run(name+"/"+link, func(t *testing.T) { testkit.NewCollector(t, hostWithCounterFiles(link, tc.counters)).Want(tc.want) })
		}
	}
}

func TestMLX5NamesOnBroadcomHave64Bits(t *testing.T) {
	for _, link := range []string{"bnxt_en", ""} {
		k := hostWithCounterFiles(link, "recoverable_errors=0, out_of_buffer=4294967290")
		c := testkit.NewCollector(t, k)
		c.Want("device.info bnxt_en -> 1")
		writeCounterFiles(k, "out_of_buffer=3")
		c.WantConfirmed("port.out_of_buffer -> 4294967293") // A reset. A wrap would give 4294967299.
	}
}

func TestTwoSpellingsAreNeverAdded(t *testing.T) {
	k := hostWithCounterFiles("bnxt_en", "out_of_buffer=700, rx_out_of_buffer=100, np_cnp_sent=30, np_cnp_pkts=20")
	testkit.NewCollector(t, k).Want("port.out_of_buffer -> 100", "port.cnp.packets transmit -> 20")
}

func TestFailedReadDoesNotChangeTheSpelling(t *testing.T) {
	k := hostWithCounterFiles("bnxt_en", "rx_out_of_buffer=100, out_of_buffer=700")
	var failure error
	k.Hook(oddPort+"/hw_counters/rx_out_of_buffer", func() error { return failure })
	c := testkit.NewCollector(t, k)
	c.Want("port.out_of_buffer -> 100")

	failure = syscall.EIO
	for _, counters := range []string{"rx_out_of_buffer=110, out_of_buffer=710", "rx_out_of_buffer=120, out_of_buffer=720"} {
		writeCounterFiles(k, counters)
		c.Want("port.out_of_buffer -> 100")
	}
	failure = nil
	c.Want("port.out_of_buffer -> 120")
}
