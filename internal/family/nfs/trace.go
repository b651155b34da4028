package nfs

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// trace reports what the eBPF programs count at the server's tracepoints (include/trace/events/rpcrdma.h).
type trace struct {
	reader                                              *nfsrdma.Reader
	completions, errors, io, queueFull, chunks, latency *collect.Metric
	bounds                                              []float64 // of the latency's buckets, in seconds

	lastReadWorked bool
	// origin is where a row counts from if it is new in this read.
	origin series.Origin
}

func newTrace(env *collect.Env) *trace {
	t := &trace{
		reader:      nfsrdma.NewReader(env.Host),
		completions: collect.Named(semconv.NFSServerCompletions),
		errors:      collect.Named(semconv.NFSServerErrors),
		io:          collect.Named(semconv.NFSServerIO),
		queueFull:   collect.Named(semconv.NFSServerQueueFull),
		chunks:      collect.Named(semconv.NFSServerChunks),
		latency:     collect.Named(semconv.NFSServerReadDuration),
	}
	for _, bound := range nfsrdma.ReadLatencyBounds() {
		t.bounds = append(t.bounds, bound.Seconds())
	}
	return t
}

func (t *trace) metrics() []*collect.Metric {
	return []*collect.Metric{t.completions, t.errors, t.io, t.queueFull, t.chunks, t.latency}
}

func (t *trace) read(out *collect.Output) error {
	counts, err := t.reader.Trace()
	// A status gets its row with its first completion. If the last read did not have the row, its count was zero then.
	t.origin = series.KernelTotal
	if t.lastReadWorked {
		t.origin = series.Zero
	}
	t.lastReadWorked = err == nil
	if err != nil {
		return err
	}
	operation := func(name string) *collect.Labels { return out.Labels().Text(semconv.OperationKey, name) }

	for _, c := range counts.Completions {
		t.reportCompletions(out, operation(c.Operation), c)
	}
	for _, name := range slices.Sorted(maps.Keys(counts.Chunks)) {
		t.count(out, t.chunks, operation(name), onlyPart, counts.Chunks[name])
	}
	t.count(out, t.io, operation("read"), onlyPart, counts.BytesRead)
	t.count(out, t.io, operation("receive"), onlyPart, counts.BytesReceived)
	t.count(out, t.queueFull, out.Labels(), onlyPart, counts.SendQueueFull)
	t.reportLatency(out, counts)
	return nil
}

// onlyPart is the part of a series that a single row feeds.
const onlyPart = 0

// count reports a row. The rows of all failed statuses feed one series, in which each is a part with the status's number.
func (t *trace) count(out *collect.Output, m *collect.Metric, labels *collect.Labels, part int, perCPU []uint64) {
	for cpu, value := range perCPU {
		out.CountOnCPU(m, labels, cpu, cpu == 0, series.Reading{Value: value, Part: series.Part{Number: part}, Origin: t.origin})
	}
}

func (t *trace) reportCompletions(out *collect.Output, labels *collect.Labels, c nfsrdma.Completions) {
	countAs := func(outcome string, perCPU []uint64) {
		t.count(out, t.completions, labels.Text(semconv.CompletionStatusKey, outcome), int(c.Status), perCPU)
	}
	switch c.Status {
	case nfsrdma.StatusSuccess:
		// These series start at zero, so that the first flush or error shows as a rise.
		zeroOnFirstCPU := make([]uint64, min(len(c.PerCPU), 1))
		countAs("flush", zeroOnFirstCPU)
		countAs("error", zeroOnFirstCPU)
		// Newer kernels ask for no completion of a successful write or reply. A zero would claim that there were none.
		mayBeUnsignalled := c.Operation == "write" || c.Operation == "reply"
		hasAny := slices.ContainsFunc(c.PerCPU, func(n uint64) bool { return n > 0 })
		if hasAny || !mayBeUnsignalled {
			countAs("success", c.PerCPU)
		}
	case nfsrdma.StatusFlush:
		countAs("flush", c.PerCPU)
	default:
		countAs("error", c.PerCPU)
		t.count(out, t.errors, labels.Text(semconv.ErrorTypeKey, c.Status.String()), onlyPart, c.PerCPU)
	}
}

func (t *trace) reportLatency(out *collect.Output, counts nfsrdma.Trace) {
	latency := out.Histogram(t.latency, t.bounds)
	for bucket, perCPU := range counts.ReadLatency {
		for cpu, value := range perCPU {
			latency.OnCPU(cpu, cpu == 0).Bucket(bucket, series.Reading{Value: value})
		}
	}
	for cpu, value := range counts.ReadLatencyMicroseconds {
		latency.OnCPU(cpu, cpu == 0).Sum(series.Reading{Value: value, Scale: series.Microseconds})
	}
}
