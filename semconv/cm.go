package semconv

import "go.opentelemetry.io/otel/attribute"

// FamilyCM is the family of the connection manager, which sets up connections on InfiniBand and RoCE.
const FamilyCM Family = "cm"

// Metrics of the connection manager.
const (
	CMMessages   = "rdma.port.cm.messages"
	CMRetries    = "rdma.port.cm.retries"
	CMDuplicates = "rdma.port.cm.duplicates"
)

// CMMessageTypeKey is the kernel's name for a message: req, mra, rej, rep, rtu, dreq, drep, sidr_req, sidr_rep, lap or apr.
const CMMessageTypeKey attribute.Key = "rdma.cm.message.type"

func cmMetrics() []Metric {
	return group(FamilyCM, keys{DeviceNameKey, PortNumberKey, DirectionKey, CMMessageTypeKey}, []entry{
		{CMMessages, Counter, "{message}", "cm_tx_msgs, cm_rx_msgs", "Messages that set up or end a connection, with their retries and duplicates. " +
			"One that awaits an answer is counted once it has got that, or is given up.", nil},
		{CMRetries, Counter, "{message}", "cm_tx_retries", "Messages sent again, because no answer came or the peer repeated its own.", nil},
		{CMDuplicates, Counter, "{message}", "cm_rx_duplicates", "Messages received again, or for a connection that is no longer known.", nil},
	}...)
}
