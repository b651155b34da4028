package nfsrdma

import (
	"strconv"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/fault"
)

// Status is the status of a work completion, as in enum ib_wc_status of include/rdma/ib_verbs.h.
type Status int

// A flush is what happens to outstanding work when a connection ends. Every other status is a fault.
const (
	StatusSuccess Status = 0
	StatusFlush   Status = 5
)

var statusNames = []string{
	"success", "loc_len_err", "loc_qp_op_err", "loc_eec_op_err", "loc_prot_err", "wr_flush_err", "mw_bind_err", "bad_resp_err",
	"loc_access_err", "rem_inv_req_err", "rem_access_err", "rem_op_err", "retry_exc_err", "rnr_retry_exc_err", "loc_rdd_viol_err",
	"rem_inv_rd_req_err", "rem_abort_err", "inv_eecn_err", "inv_eec_state_err", "fatal_err", "resp_timeout_err", "general_err",
}

// String returns the kernel's name in lower case, without IB_WC_.
func (s Status) String() string {
	if s >= 0 && int(s) < len(statusNames) {
		return statusNames[s]
	}
	return strconv.Itoa(int(s))
}

// Completions counts the work completions of one operation and status.
type Completions struct {
	Operation string // read, write, reply, send or receive
	Status    Status
	PerCPU    []uint64
}

// Trace is what the server has done since tracing began, by the CPU that handled it. What the kernel
// has no event or field for is nil.
type Trace struct {
	// Completions has each traced operation's successes, and the other statuses that have occurred.
	// Newer kernels do not signal a successful write or reply, so there those stay at zero.
	Completions              []Completions
	Chunks                   map[string][]uint64 // posted, by operation: read, write, reply
	BytesRead, BytesReceived []uint64
	SendQueueFull            []uint64
	ReadLatency              [][]uint64 // from post to completion, by bucket; see [ReadLatencyBounds]
	ReadLatencyMicroseconds  []uint64   // the sum
}

// ReadLatencyBounds returns the longest latency in each bucket but the last, which has no limit.
func ReadLatencyBounds() []time.Duration {
	bounds := make([]time.Duration, bpf.LatencyBuckets-1)
	for i := range bounds {
		bounds[i] = time.Microsecond << i
	}
	return bounds
}

// Trace attaches eBPF programs to the server's tracepoints the first time it succeeds. They need
// CAP_SYS_ADMIN and tracefs, and keep the module loaded until the host is closed. The tracepoints are defined in
// include/trace/events/rpcrdma.h.
func (r *Reader) Trace() (Trace, error) {
	if _, err := r.Module(); err != nil {
		return Trace{}, err
	}
	rows, err := bpf.PerCPU.Ask(r.host, bpf.NFSServer)
	if err != nil {
		return Trace{}, fault.Wrap("eBPF for the NFS/RDMA server", err)
	}
	t := Trace{Chunks: map[string][]uint64{}}
	single := map[string]*[]uint64{
		bpf.BytesRead: &t.BytesRead, bpf.BytesReceived: &t.BytesReceived,
		bpf.QueueFull: &t.SendQueueFull, bpf.ReadLatencySum: &t.ReadLatencyMicroseconds,
	}
	for _, row := range rows {
		if operation, ok := strings.CutPrefix(row.Name, bpf.CompletionsPrefix); ok {
			t.Completions = append(t.Completions, Completions{Operation: operation, Status: Status(row.Index), PerCPU: row.PerCPU})
		} else if operation, ok := strings.CutPrefix(row.Name, bpf.ChunksPrefix); ok {
			t.Chunks[operation] = row.PerCPU
		} else if row.Name == bpf.ReadLatency && len(t.ReadLatency) < bpf.LatencyBuckets {
			t.ReadLatency = append(t.ReadLatency, row.PerCPU)
		} else if field := single[row.Name]; field != nil {
			*field = row.PerCPU
		}
	}
	return t, nil
}
