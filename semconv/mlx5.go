package semconv

// MLX5Prefix comes before the kernel's name of an mlx5 hardware counter.
const MLX5Prefix = "rdma.mlx5."

// Metrics of flow counters. Only the process that created a flow counter can read and export it.
const (
	FlowIO      = "rdma.mlx5.flow.io"
	FlowPackets = "rdma.mlx5.flow.packets"
)

func mlx5Metrics() []Metric {
	return group(FamilyMLX5, ofPort, kernelNamed(MLX5Prefix, "hw_counters/", []kernelCounter{
		{"rx_write_requests", "{request}", "RDMA Write requests received."},
		{"rx_read_requests", "{request}", "RDMA Read requests received."},
		{"rx_atomic_requests", "{request}", "Atomic requests received."},
		{"rx_dct_connect", "{request}", "Connection requests received by dynamically connected targets."},
		{"out_of_buffer", "{packet}", "Packets dropped because no receive buffer was posted."},
		{"out_of_sequence", "{packet}", "Packets received out of order."},
		{"duplicate_request", "{request}", "Requests received that had been carried out before."},
		{"rnr_nak_retry_err", "{packet}", "Receiver-not-ready answers received while retries were left."},
		{"packet_seq_err", "{packet}", "Answers received that report a gap in the sequence."},
		{"implied_nak_seq_err", "{error}", "Acknowledgements that skipped past an awaited read response."},
		{"local_ack_timeout_err", "{timeout}", "Acknowledgement timers that expired while retries were left."},
		{"req_cqe_error", "{completion}", "Completions with an error, as requester."},
		{"req_cqe_flush_error", "{completion}", "Flushed completions, as requester."},
		{"req_remote_invalid_request", "{error}", "Requests that the peer called invalid."},
		{"req_remote_access_errors", "{error}", "Requests to which the peer denied access."},
		{"req_transport_retries_exceeded", "{error}", "Requests that ran out of transport retries."},
		{"req_rnr_retries_exceeded", "{error}", "Requests that ran out of receiver-not-ready retries."},
		{"resp_cqe_error", "{completion}", "Completions with an error, as responder."},
		{"resp_cqe_flush_error", "{completion}", "Flushed completions, as responder."},
		{"resp_local_length_error", "{error}", "Incoming messages too long for their buffer."},
		{"resp_remote_access_errors", "{error}", "Incoming requests to which access was denied."},
		{"roce_adp_retrans", "{retransmit}", "Adaptive retransmissions."},
		{"roce_adp_retrans_to", "{timeout}", "Timeouts reached in adaptive retransmission."},
		{"roce_slow_restart", "{event}", "Times that slow restart was used."},
		{"roce_slow_restart_cnps", "{packet}", "Congestion notifications caused by slow restart."},
		{"roce_slow_restart_trans", "{transition}", "Entries into slow restart."},
		{"np_ecn_marked_roce_packets", "{packet}", "Packets received with a congestion mark."},
		{"np_cnp_sent", "{packet}", "Congestion notifications sent."},
		{"rp_cnp_handled", "{packet}", "Congestion notifications received that slowed a sender."},
		{"rp_cnp_ignored", "{packet}", "Congestion notifications received and ignored."},
		{"rx_icrc_encapsulated", "{packet}", "RoCE packets received with a bad invariant CRC."},
		{"cc_rx_ce_pkts", "{packet}", "Packets received with a congestion mark. An optional counter."},
		{"cc_rx_cnp_pkts", "{packet}", "Congestion notifications received. An optional counter."},
		{"cc_tx_cnp_pkts", "{packet}", "Congestion notifications sent. An optional counter."},
		{"rdma_rx_bytes", "By", "RDMA traffic received. An optional counter."},
		{"rdma_tx_bytes", "By", "RDMA traffic sent. An optional counter."},
		{"rdma_rx_packets", "{packet}", "RDMA packets received. An optional counter."},
		{"rdma_tx_packets", "{packet}", "RDMA packets sent. An optional counter."},
	})...)
}

func flowMetrics() []Metric {
	metrics := group(FamilyFlow, keys{FlowNameKey}, []entry{
		{FlowIO, Counter, "By", "uverbs counters", "Traffic that matched a flow.", nil},
		{FlowPackets, Counter, "{packet}", "uverbs counters", "Packets that matched a flow.", nil},
	}...)
	return withEssential(metrics, FlowIO)
}
