package semconv

import "slices"

// SDPPrefix comes before the SDP driver's name of a counter or a histogram.
const SDPPrefix = "rdma.sdp."

// The other metrics of SDP.
const (
	SDPPostSend    = "rdma.sdp.post_send"
	SDPOther       = "rdma.sdp.other"
	SDPSocketCount = "rdma.sdp.socket.count"
	SDPSocketQueue = "rdma.sdp.socket.queue.size"
)

func sdpMetrics() []Metric {
	const stats = "sdpstats "
	histogram := func(name, unit, description string) entry {
		return entry{SDPPrefix + name, Histogram, unit, stats + name, description + " The sum is a lower bound.", nil}
	}
	metrics := slices.Concat(
		group(FamilySDP, byCPU, kernelNamed(SDPPrefix, stats, []kernelCounter{
			{"sendmsg", "{call}", "Send calls."},
			{"recvmsg", "{call}", "Receive calls."},
			{"rx_int_count", "{interrupt}", "Receive interrupts."},
			{"tx_int_count", "{interrupt}", "Send interrupts."},
			{"rx_wq", "{run}", "Runs of the receive worker."},
		})...),
		group(FamilySDP, nil, kernelNamed(SDPPrefix, stats, sdpCounters)...),
		group(FamilySDP, nil, []entry{
			{SDPPostSend, Counter, "{message}", stats + "post_send", "Messages posted.", keys{SDPMessageTypeKey}},
			histogram("sendmsg_seglen", "By", "Size of each piece given to a send call."),
			histogram("send_size", "By", "Size of each message posted."),
			histogram("credits_before_update", "{credit}", "Send credits held when a message arrived."),
			histogram("poll_hit_usec", "s", "Time polled before data came."),
			{SDPOther, Gauge, "{count}", "sdpstats", "The raw value of a line that is not known.", byCounter},
			{SDPSocketCount, UpDown, "{socket}", "/proc/net/sdp", "Sockets.", keys{ConnectionStateKey}},
			{SDPSocketQueue, UpDown, "By", "/proc/net/sdp", "Data waiting on all sockets.", byDirection},
		}...))
	return withEssential(metrics, SDPPrefix+"rx_bytes", SDPPrefix+"tx_bytes")
}

// sdpCounters has the lines of /proc/net/sdpstats that have no value for each CPU. The driver is not in Linux itself.
var sdpCounters = []kernelCounter{
	{"rx_bytes", "By", "Data received."},
	{"tx_bytes", "By", "Data sent."},
	{"memcpy_count", "By", "Data copied for sending."},
	{"inline_sends", "{message}", "Messages sent inline."},
	{"sendmsg_bcopy_segment", "{segment}", "Segments sent through a copy."},
	{"sendmsg_bzcopy_segment", "{segment}", "Segments sent from pinned user pages."},
	{"sendmsg_zcopy_segment", "{segment}", "Segments offered for the peer to read."},
	{"post_send_credits", "{message}", "Messages sent only to hand back credits."},
	{"post_recv", "{buffer}", "Receive buffers posted."},
	{"bzcopy_poll_miss", "{poll}", "Polls for a pinned-page send that found nothing."},
	{"send_wait_for_mem", "{wait}", "Times a sender waited for buffer space."},
	{"send_miss_no_credits", "{event}", "Times data could not be sent for lack of credits."},
	{"rx_poll_hit", "{poll}", "Receive polls that found data."},
	{"rx_poll_miss", "{poll}", "Receive polls that found nothing."},
	{"tx_poll_hit", "{poll}", "Send polls that found completions."},
	{"tx_poll_miss", "{poll}", "Send polls that found nothing."},
	{"tx_poll_busy", "{poll}", "Send polls that found the socket in use."},
	{"tx_poll_no_op", "{poll}", "Send polls that had nothing to do."},
	{"rx_cq_arm_timer", "{expiry}", "Expiries of the timer that arms the receive queue."},
	{"keepalive_timer", "{expiry}", "Expiries of the keepalive timer."},
	{"nagle_timer", "{expiry}", "Expiries of the Nagle timer."},
	{"int_count", "{interrupt}", "Interrupts. First generation only."},
	{"rx_int_arm", "{event}", "Times the receive interrupt was armed."},
	{"tx_int_arm", "{event}", "Times the send interrupt was armed."},
	{"rx_int_wake_up", "{interrupt}", "Receive interrupts that woke a reader."},
	{"rx_int_queue", "{interrupt}", "Receive interrupts that queued work."},
	{"rx_int_no_op", "{interrupt}", "Receive interrupts that had nothing to do."},
	{"rx_cq_modified", "{event}", "Changes to the receive queue's moderation."},
	{"zcopy_tx_timeout", "{send}", "Zero-copy sends that timed out. A driver without the next two counts those here too."},
	{"zcopy_cross_send", "{send}", "Zero-copy sends given up because both ends offered a buffer at once."},
	{"zcopy_tx_aborted", "{send}", "Zero-copy sends that the peer declined."},
	{"zcopy_tx_error", "{send}", "Zero-copy sends that failed."},
	{"fmr_alloc_error", "{error}", "Failures to register memory for a zero-copy transfer."},
}
