package rdma

import "slices"

// signatures identify a driver by its hardware counters, for a device whose link to its driver is missing.
// The first entry with any of its counters present wins. mlx5 comes last, since mana and the later versions of
// bnxt_re use many of its names.
var signatures = []struct {
	driver   string
	counters []string
}{
	{"bnxt_en", []string{"active_qps", "recoverable_errors", "to_retransmits", "np_cnp_pkts"}},
	{"mana", []string{"requester_timeout"}},
	{"mlx4_core", []string{"sq_num_lle"}},
	{"rdma_rxe", []string{"sent_pkts"}},
	{"efa", []string{"rdma_read_wrs", "retrans_timeout_events"}},
	{"irdma", []string{"ip4InOctets"}},
	{"erdma", []string{"tx_reqs_cnt", "hw_tx_bytes_cnt"}},
	{"hns3", []string{"rx_rc_pkt"}},
	{"ionic", []string{"rx_rdma_ucast_bytes"}},
	{"hfi2", []string{"RxPkeyMismatch,32"}}, // before hfi1, whose names it has too
	{"hfi1", []string{"RcResend"}},
	{"mlx5_core", []string{
		"rx_write_requests", "vport_rx_write_requests", "out_of_buffer", "local_ack_timeout_err", "np_cnp_sent", "roce_adp_retrans",
	}},
}

// driverByCounters returns the name of the bus driver, or "" if the counters are those of no known driver.
func driverByCounters(names []string) string {
	for _, signature := range signatures {
		if slices.ContainsFunc(signature.counters, func(counter string) bool { return slices.Contains(names, counter) }) {
			return signature.driver
		}
	}
	return ""
}
