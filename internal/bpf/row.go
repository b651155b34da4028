// Package bpf reads per-CPU values that the kernel otherwise sums or does not keep. Its programs are
// assembled at run time from the running kernel's own descriptions of its events and structures.
package bpf

// Row is one value of each possible CPU.
type Row struct {
	Name   string   `json:"name"`
	Index  int      `json:"index,omitempty"` // a completion status or a bucket, in rows that have several
	PerCPU []uint64 `json:"per_cpu"`
}

// Names of the NFS server's rows. A row is missing where the kernel lacks its event.
const (
	CompletionsPrefix = "completions/" // + operation; Index is the completion status
	ChunksPrefix      = "chunks/"      // + operation
	BytesRead         = "bytes/read"
	BytesReceived     = "bytes/receive"
	QueueFull         = "queue_full"
	ReadLatency       = "read_latency" // bucket i holds up to 2^i microseconds, and the last the rest
	ReadLatencySum    = "read_latency_sum"
)

// LatencyBuckets is the number of ReadLatency rows.
const LatencyBuckets = 25
