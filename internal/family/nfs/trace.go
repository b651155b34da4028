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
	lastReadWorked                                      bool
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
	trace, err := t.reader.Trace()
	// A status gets its row with its first completion. If the last read did not have the row, its count was zero then.
	origin := series.KernelTotal
	if t.lastReadWorked {
		origin = series.Zero
	}
	t.lastReadWorked = err == nil
	if err != nil {
		return err
	}
	count := func(m *collect.Metric, labels *collect.Labels, part int, perCPU []uint64) {
		for cpu, value := range perCPU {
			out.CountOnCPU(m, labels, cpu, cpu == 0, series.Reading{Value: value, Part: series.Part{Number: part}, Origin: origin})
		}
	}
	operation := func(name string) *collect.Labels { return out.Labels().Text(semconv.OperationKey, name) }

	for _, c := range trace.Completions {
		labels := operation(c.Operation)
		outcome := func(name string) *collect.Labels { return labels.Text(semconv.CompletionStatusKey, name) }
		switch c.Status {
		case nfsrdma.StatusSuccess:
			// These series start at zero, so that the first flush or error shows as a rise.
			none := make([]uint64, min(len(c.PerCPU), 1))
			count(t.completions, outcome("flush"), 0, none)
			count(t.completions, outcome("error"), 0, none)
			// Newer kernels ask for no completion of a successful write or reply. A zero would claim that there were none.
			unsignalled := (c.Operation == "write" || c.Operation == "reply") && !slices.ContainsFunc(c.PerCPU, func(n uint64) bool { return n > 0 })
			if !unsignalled {
				count(t.completions, outcome("success"), 0, c.PerCPU)
			}
		case nfsrdma.StatusFlush:
			count(t.completions, outcome("flush"), int(c.Status), c.PerCPU)
		default:
			count(t.completions, outcome("error"), int(c.Status), c.PerCPU)
			count(t.errors, labels.Text(semconv.ErrorTypeKey, c.Status.String()), 0, c.PerCPU)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(trace.Chunks)) {
		count(t.chunks, operation(name), 0, trace.Chunks[name])
	}
	count(t.io, operation("read"), 0, trace.BytesRead)
	count(t.io, operation("receive"), 0, trace.BytesReceived)
	count(t.queueFull, out.Labels(), 0, trace.SendQueueFull)

	latency := out.Histogram(t.latency, t.bounds)
	for bucket, perCPU := range trace.ReadLatency {
		for cpu, value := range perCPU {
			latency.OnCPU(cpu, cpu == 0).Bucket(bucket, series.Reading{Value: value})
		}
	}
	for cpu, value := range trace.ReadLatencyMicroseconds {
		latency.OnCPU(cpu, cpu == 0).Sum(series.Reading{Value: value, Scale: series.Microseconds})
	}
	return nil
}
