package semconv

import "slices"

// RDSPrefix comes before the kernel's name of an RDS counter, in which "ib_" and "tcp_" become "ib." and "tcp.".
const RDSPrefix = "rdma.rds."

// The other metrics of RDS.
const (
	RDSOther               = "rdma.rds.other"
	RDSConnectionCount     = "rdma.rds.connection.count"
	RDSConnectionUp        = "rdma.rds.connection.up"
	RDSConnectionStatus    = "rdma.rds.connection.status"
	RDSConnectionMessages  = "rdma.rds.connection.messages"
	RDSConnectionQueueSize = "rdma.rds.connection.queue.size"
)

func rdsMetrics() []Metric {
	const connections = "RDS_INFO_CONNECTIONS"
	metrics := slices.Concat(
		group(FamilyRDS, byCPU, slices.Concat(
			kernelNamed(RDSPrefix, "", rdsCore),
			kernelNamed(RDSPrefix+"ib.", "ib_", slices.Concat(rdsIB, rdsPools())),
			kernelNamed(RDSPrefix+"tcp.", "tcp_", rdsTCP),
		)...),
		group(FamilyRDS, nil, []entry{
			{RDSOther, Gauge, "{count}", "RDS_INFO_COUNTERS", "The raw value of a level, or of a counter whose nature is not known.", byCounter},
			{RDSConnectionCount, UpDown, "{connection}", connections, "Connections: connected, connecting, down or (Oracle) error.", keys{RDSTransportKey, RDSStateKey}},
		}...),
		group(FamilyRDS, keys{RDSTransportKey, LocalAddressKey, PeerAddressKey, RDSTOSKey}, []entry{
			{RDSConnectionUp, UpDown, "1", connections, "1 if the connection is connected, else 0. Needs RDS peers.", nil},
			{RDSConnectionStatus, UpDown, "1", connections, "1 for the state that the connection is in. Needs RDS peers.", keys{RDSStateKey}},
			{RDSConnectionMessages, Counter, "{message}", connections, "Messages on the connection's first path. Needs RDS peers.", byDirection},
			{RDSConnectionQueueSize, UpDown, "{message}", "RDS_INFO_*_MESSAGES", "Messages waiting to be sent, acknowledged or read. Needs RDS peers, and the receive queue also unsafe reads.", keys{RDSQueueKey}},
		}...))
	return withEssential(metrics, RDSConnectionCount, RDSPrefix+"conn_reset", RDSPrefix+"copy_to_user", RDSPrefix+"copy_from_user")
}

// rdsCore has the counters of net/rds/stats.c, followed by those that only Oracle's kernels have.
var rdsCore = []kernelCounter{
	{"conn_reset", "{reset}", "Connections that were reset."},
	{"recv_drop_bad_checksum", "{message}", "Messages dropped for a bad header checksum."},
	{"recv_drop_old_seq", "{message}", "Retransmitted messages dropped because they had arrived before."},
	{"recv_drop_no_sock", "{message}", "Messages dropped because no socket was bound to their port."},
	{"recv_drop_dead_sock", "{message}", "Messages dropped because their socket was closing."},
	{"recv_deliver_raced", "{race}", "Times another reader took a message first."},
	{"recv_delivered", "{message}", "Messages read by applications."},
	{"recv_queued", "{message}", "Messages queued on sockets."},
	{"recv_immediate_retry", "{retry}", "Receive work retried at once."},
	{"recv_delayed_retry", "{retry}", "Receive work retried after a delay, for lack of memory."},
	{"recv_ack_required", "{message}", "Messages received that asked for an acknowledgement."},
	{"recv_rdma_bytes", "By", "Data fetched by RDMA Reads issued here."},
	{"recv_ping", "{message}", "Pings received."},
	{"recv_bytes_added_to_sock", "By", "Data queued on sockets."},
	{"recv_bytes_freed_fromsock", "By", "Data taken off sockets' queues."},
	{"send_queue_empty", "{event}", "Times the send queue was found empty."},
	{"send_queue_full", "{event}", "Times a sender found its socket's buffer full."},
	{"send_lock_contention", "{event}", "Times another thread was already sending on the connection."},
	{"send_lock_queue_raced", "{race}", "Times a message was queued just as sending stopped."},
	{"send_immediate_retry", "{retry}", "Send work retried at once."},
	{"send_delayed_retry", "{retry}", "Send work retried after a delay, for lack of memory."},
	{"send_drop_acked", "{message}", "Acknowledged messages dropped from the queue. Current kernels leave it at 0."},
	{"send_ack_required", "{message}", "Messages sent that ask for an acknowledgement."},
	{"send_queued", "{message}", "Messages queued for sending."},
	{"send_rdma", "{operation}", "RDMA operations asked for."},
	{"send_rdma_bytes", "By", "Data sent by RDMA Writes issued here."},
	{"send_pong", "{message}", "Answers to pings sent."},
	{"send_stuck_rm", "{message}", "Messages that the transport stopped making progress on."},
	{"page_remainder_hit", "{allocation}", "Small buffers taken from a page in use."},
	{"page_remainder_miss", "{allocation}", "Small buffers that needed a new page."},
	{"copy_to_user", "By", "Data copied to applications."},
	{"copy_from_user", "By", "Data copied from applications."},
	{"cong_update_queued", "{update}", "Congestion map updates queued for peers."},
	{"cong_update_received", "{update}", "Congestion map updates received."},
	{"cong_send_error", "{error}", "Non-blocking sends refused because the destination port was congested."},
	{"cong_send_blocked", "{event}", "Sends that waited because the destination port was congested."},
	{"send_ping", "{message}", "Pings sent. Oracle only."},
	{"recv_pong", "{message}", "Answers to pings received. Oracle only."},
	{"send_hb_ping", "{message}", "Heartbeats sent. Oracle only."},
	{"send_hb_pong", "{message}", "Answers to heartbeats sent. Oracle only."},
	{"recv_hb_ping", "{message}", "Heartbeats received. Oracle only."},
	{"recv_hb_pong", "{message}", "Answers to heartbeats received. Oracle only."},
	{"send_mprds_ping", "{message}", "Multipath probes sent. Oracle only."},
	{"send_mprds_pong", "{message}", "Answers to multipath probes sent. Oracle only."},
	{"recv_mprds_ping", "{message}", "Multipath probes received. Oracle only."},
	{"recv_mprds_pong", "{message}", "Answers to multipath probes received. Oracle only."},
	{"recv_payload_bad_checksum", "{message}", "Messages received with a bad payload checksum. Oracle only."},
	{"send_payload_csum_added", "{message}", "Messages sent with a payload checksum. Oracle only."},
	{"qos_threshold_exceeded", "{message}", "Messages too large for their type of service. Oracle only."},
}

// rdsIB has the counters of net/rds/ib_stats.c, except for those of rdsPools.
var rdsIB = []kernelCounter{
	{"connect_raced", "{race}", "Times both ends connected at once."},
	{"listen_closed_stale", "{connection}", "Stale connections closed when the peer connected again."},
	{"evt_handler_call", "{call}", "Calls of the completion interrupt handlers."},
	{"tasklet_call", "{call}", "Runs of the completion tasklets."},
	{"tx_cq_call", "{call}", "Calls of the send completion handler. Old kernels only."},
	{"tx_cq_event", "{completion}", "Send completions."},
	{"tx_ring_full", "{event}", "Times the send ring was full."},
	{"tx_throttle", "{event}", "Times sending waited for the peer's credits."},
	{"tx_sg_mapping_failure", "{error}", "Failures to map a message for DMA."},
	{"tx_stalled", "{event}", "Times sending was resumed after the ring had been full."},
	{"tx_credit_updates", "{update}", "Credit updates sent."},
	{"rx_cq_call", "{call}", "Calls of the receive completion handler. Old kernels only."},
	{"rx_cq_event", "{completion}", "Receive completions."},
	{"rx_ring_empty", "{event}", "Times the receive ring ran empty."},
	{"rx_refill_from_cq", "{refill}", "Refills of the receive ring on completion."},
	{"rx_refill_from_thread", "{refill}", "Refills of the receive ring by the worker."},
	{"rx_alloc_limit", "{event}", "Times the limit on receive memory was reached."},
	{"rx_total_frags", "{fragment}", "Receive fragments allocated."},
	{"rx_total_incs", "{message}", "Incoming message headers allocated."},
	{"rx_credit_updates", "{update}", "Credit updates received."},
	{"ack_sent", "{acknowledgement}", "Acknowledgements sent on their own."},
	{"ack_send_failure", "{error}", "Acknowledgements that could not be posted."},
	{"ack_send_delayed", "{acknowledgement}", "Acknowledgements put off while another was in flight."},
	{"ack_send_piggybacked", "{acknowledgement}", "Acknowledgements sent with data."},
	{"ack_received", "{acknowledgement}", "Acknowledgements received on their own."},
	{"rdma_mr_8k_reused", "{region}", "Memory regions reused, in the 8K pool."},
	{"rdma_mr_1m_reused", "{region}", "Memory regions reused, in the 1M pool."},
	{"atomic_cswp", "{operation}", "Atomic compare-and-swap operations."},
	{"atomic_fadd", "{operation}", "Atomic fetch-and-add operations."},
}

// rdsPools returns the counters that each pool of memory regions has.
func rdsPools() []kernelCounter {
	var counters []kernelCounter
	pools := []struct{ prefix, title string }{{"8k_", "the 8K pool"}, {"1m_", "the 1M pool"}, {"", "the only pool of old kernels"}}
	for _, pool := range pools {
		for _, c := range []kernelCounter{
			{"alloc", "{region}", "Memory regions allocated"},
			{"free", "{region}", "Memory regions freed"},
			{"used", "{use}", "Uses of a memory region"},
			{"pool_flush", "{flush}", "Flushes"},
			{"pool_wait", "{wait}", "Waits for a free memory region"},
			{"pool_depleted", "{event}", "Times no memory region was left"},
		} {
			counters = append(counters, kernelCounter{"rdma_mr_" + pool.prefix + c.name, c.unit, c.description + ", in " + pool.title + "."})
		}
	}
	return counters
}

// rdsTCP has the counters of net/rds/tcp_stats.c.
var rdsTCP = []kernelCounter{
	{"data_ready_calls", "{call}", "Times a TCP socket had data."},
	{"write_space_calls", "{call}", "Times a TCP socket had room again."},
	{"sndbuf_full", "{event}", "Times a TCP socket's send buffer was full."},
	{"connect_raced", "{race}", "Times both ends connected at once. Current kernels leave it at 0."},
	{"listen_closed_stale", "{connection}", "Stale connections closed. Current kernels leave it at 0."},
}
