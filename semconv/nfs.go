package semconv

import "slices"

// The prefixes of the metrics that keep the kernel's name. The server's are named after its rdma_stat_* files, and the
// client's after the fields of a transport in mountstats.
const (
	NFSServerPrefix = "rdma.nfs.server."
	NFSClientPrefix = "rdma.nfs.client."
)

// The other metrics of NFS over RDMA.
const (
	NFSServerCompletions  = "rdma.nfs.server.completions"
	NFSServerErrors       = "rdma.nfs.server.errors"
	NFSServerIO           = "rdma.nfs.server.io"
	NFSServerQueueFull    = "rdma.nfs.server.sq_full"
	NFSServerChunks       = "rdma.nfs.server.chunks"
	NFSServerReadDuration = "rdma.nfs.server.read.duration"

	NFSClientTransportCount = "rdma.nfs.client.transport.count"
	NFSClientOutstanding    = "rdma.nfs.client.outstanding"
	NFSClientConnectTime    = "rdma.nfs.client.connect_time"
	NFSClientIdleTime       = "rdma.nfs.client.idle_time"
)

func nfsMetrics() []Metric {
	metrics := slices.Concat(
		group(FamilyNFS, nil, kernelNamed(NFSServerPrefix, "rdma_stat_", []kernelCounter{
			{"recv", "{message}", "RPC messages received."},
			{"read", "{segment}", "RDMA Read segments set up."},
			{"write", "{segment}", "RDMA Write segments set up."},
			{"sq_starve", "{wait}", "Waits for room in a send queue."},
		})...),
		group(FamilyNFS, byCPU, []entry{
			{NFSServerCompletions, Counter, "{completion}", "svcrdma_wc_*", "Work completions. Flushes are normal when a connection ends. Needs eBPF.", keys{OperationKey, CompletionStatusKey}},
			{NFSServerErrors, Counter, "{completion}", "svcrdma_wc_*_err", "Failed work completions, by the name of their status. Needs eBPF.", keys{OperationKey, ErrorTypeKey}},
			{NFSServerIO, Counter, "By", "svcrdma_wc_{read,recv}", "Data that came by RDMA Read, or in messages. Needs eBPF.", byOperation},
			{NFSServerQueueFull, Counter, "{wait}", "svcrdma_sq_full", "Waits for room in a send queue, without the limit of sq_starve. Needs eBPF.", nil},
			{NFSServerChunks, Counter, "{chunk}", "svcrdma_post_*_chunk", "Chunks posted. Needs eBPF.", byOperation},
			{NFSServerReadDuration, Histogram, "s", "svcrdma_wc_read", "Time from posting a call's RDMA Reads to their completion. Needs eBPF.", nil},
		}...),
		group(FamilyNFS, keys{ServerAddressKey}, append(kernelNamed(NFSClientPrefix, "mountstats ", nfsClient), []entry{
			{NFSClientTransportCount, UpDown, "{transport}", "mountstats", "RDMA transports to the server.", nil},
			{NFSClientOutstanding, UpDown, "{request}", "xprt_switch_info queue_len", "Calls that have been started and have not finished, with those that wait for a connection.", nil},
			{NFSClientConnectTime, Gauge, "s", "mountstats connect_time", "The most time that any one transport has spent connecting.", nil},
			{NFSClientIdleTime, Gauge, "s", "mountstats idle_time", "Time since any transport was last used.", nil},
		}...)...))
	return withEssential(metrics, NFSServerPrefix+"sq_starve", NFSClientPrefix+"sends", NFSClientPrefix+"connect_count")
}

// nfsClient has the counters that xprt_rdma_print_stats prints (net/sunrpc/xprtrdma/transport.c).
var nfsClient = []kernelCounter{
	{"bind_count", "{bind}", "Port lookups through rpcbind."},
	{"connect_count", "{connect}", "Connects."},
	{"sends", "{request}", "Requests sent."},
	{"recvs", "{reply}", "Replies received."},
	{"bad_xids", "{reply}", "Replies that matched no request."},
	{"req_u", "{request}", "Requests outstanding, added up at each send. Divide by sends for the mean."},
	{"bklog_u", "{request}", "Requests in the backlog, added up at each send. Divide by sends for the mean."},
	{"read_chunk_count", "{segment}", "Read chunk segments offered."},
	{"write_chunk_count", "{segment}", "Write chunk segments offered."},
	{"reply_chunk_count", "{segment}", "Reply chunk segments offered."},
	{"total_rdma_request", "By", "Space offered in Write and Reply chunks."},
	{"total_rdma_reply", "By", "Data received into that space."},
	{"pullup_copy_count", "By", "Data copied to send it inline."},
	{"fixup_copy_count", "By", "Data copied out of inline replies."},
	{"hardway_register_count", "By", "Buffer memory registered on demand."},
	{"failed_marshal_count", "{request}", "Requests that could not be encoded."},
	{"bad_reply_count", "{reply}", "Replies that could not be decoded."},
	{"nomsg_call_count", "{request}", "Requests sent wholly in a Read chunk."},
	{"mrs_recycled", "{region}", "Memory regions replaced after an error. Current kernels leave it at 0."},
	{"mrs_orphaned", "{region}", "Memory regions lost after an error. Current kernels leave it at 0."},
	{"mrs_allocated", "{region}", "Memory regions allocated."},
	{"local_inv_needed", "{region}", "Memory regions that the client had to invalidate itself."},
	{"empty_sendctx_q", "{event}", "Times no send context was free."},
	{"reply_waits_for_send", "{reply}", "Replies that came before their send had completed. Current kernels leave it at 0."},
}
