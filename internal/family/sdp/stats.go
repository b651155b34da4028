package sdp

import (
	"errors"
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/sdp"
	"github.com/otelrdma/otelrdma/semconv"
)

// stats reports /proc/net/sdpstats. All of it is one section, since a write clears the whole file.
type stats struct {
	*collect.Env
	reader *sdp.Reader
	// metrics has the metric of each counter and histogram, by the driver's name for it, which is also the end of the metric's.
	metrics         map[string]*collect.Metric
	postSend, other *collect.Metric
	// cpus has, for each table that has been read whole, how many CPUs it is known to have.
	cpus   map[string]int
	module uint64 // changes when the driver is loaded again
}

func newStats(env *collect.Env) *stats {
	return &stats{
		Env:      env,
		reader:   sdp.NewReader(env.Host),
		metrics:  family.MetricsBelow(semconv.SDPPrefix),
		postSend: collect.Named(semconv.SDPPostSend),
		other:    collect.Named(semconv.SDPOther),
		cpus:     map[string]int{},
	}
}

// rules has the counters that are not plain 32-bit values.
var rules = map[string]series.Rule{
	"rx_bytes":     series.Wide,
	"tx_bytes":     series.Wide,
	"memcpy_count": series.WrapsOften, // It counts bytes, so it can wrap several times in one interval.
}

// narrow returns the reading of a 32-bit value.
func (s *stats) narrow(value uint64) series.Reading {
	return series.Reading{Value: value, Rule: series.Wraps, Identity: series.Identity{Object: s.module}}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (s *stats) read(out *collect.Output) error {
	file, err := s.reader.Stats()
	if file.Counters == nil {
		if errors.Is(err, readers.ErrAbsent) {
			clear(s.cpus)
		}
		return err
	}
	out.BeginClearedTogether(nil, "sdpstats")
	out.Fail(err)
	s.module = file.Module
	labels := out.Labels()
	for _, name := range sortedKeys(file.Counters) {
		m := s.metrics[name]
		reading := s.narrow(file.Counters[name])
		if rule, special := rules[name]; special {
			reading.Rule = rule
		}
		switch {
		case m == nil || m.Kind != semconv.Counter || m == s.postSend:
			out.Level(s.other, labels.Text(semconv.CounterNameKey, name), reading.Value)
		case s.needsTotal(name, file.PerCPU):
			out.Count(m, labels, reading)
		}
	}
	for _, messageType := range sortedKeys(file.PostSend) {
		out.Count(s.postSend, labels.Text(semconv.SDPMessageTypeKey, messageType), s.narrow(file.PostSend[messageType]))
	}
	for _, name := range sortedKeys(file.PerCPU) {
		s.reportCPUs(out, name, file)
	}
	for _, name := range sortedKeys(file.Histograms) {
		s.reportHistogram(out, s.metrics[name], sdp.Bounds(name), file.Histograms[name])
	}
	return nil
}

// needsTotal reports whether a counter is to be taken from its own line. Where the file also has a table of it for each
// CPU, that table is used once it has been read whole, because each CPU's value wraps on its own and their sum hides that.
func (s *stats) needsTotal(name string, tables map[string]sdp.Table) bool {
	if s.cpus[name] > 0 {
		return false
	}
	table, present := tables[name]
	if !present {
		return true
	}
	// Of a garbled table, the rows that are left serve for the series of single CPUs, but not for a total.
	return !table.Complete && !s.PerCPU
}

// reportCPUs reports a table that has a row for each CPU. An unknown table is exported as its raw sum.
func (s *stats) reportCPUs(out *collect.Output, name string, file sdp.Stats) {
	table := file.PerCPU[name]
	m := s.metrics[name]
	if m == nil || !slices.Contains(m.Attributes, semconv.CPUKey) {
		var sum uint64
		for _, count := range table.Rows {
			sum += uint64(count)
		}
		out.Level(s.other, out.Labels().Text(semconv.CounterNameKey, "CPU "+name), sum)
		return
	}
	if _, hasTotal := file.Counters[name]; hasTotal && s.needsTotal(name, file.PerCPU) {
		return
	}
	known := s.cpus[name]
	count := max(known, 1)
	for cpu := range table.Rows {
		count = max(count, cpu+1)
	}
	for cpu := range count {
		if value, printed := table.Rows[cpu]; printed || table.Complete {
			reading := s.narrow(uint64(value))
			if known > 0 && cpu >= known {
				// The driver leaves out the last rows while they are 0, so a new row has counted from zero since the last read.
				reading.Origin = series.Zero
			}
			out.CountOnCPU(m, out.Labels(), cpu, cpu == 0, reading)
		}
	}
	if table.Complete {
		s.cpus[name] = count
	}
}

// reportHistogram reports the buckets and their sum. The driver keeps no sum, but the SDK's histograms must have one, so
// each sample is counted at the lower end of its bucket.
func (s *stats) reportHistogram(out *collect.Output, m *collect.Metric, limits []uint64, table sdp.Table) {
	unit := uint64(1)
	divisor := 1.0
	if m.IsFloat() { // The driver counts microseconds, and the metric is in seconds.
		unit = series.Microseconds
		divisor = 1e6
	}
	bounds := make([]float64, len(limits))
	for i, limit := range limits {
		bounds[i] = float64(limit) / divisor
	}
	histogram := out.Histogram(m, bounds)
	for bucket := range len(limits) + 1 {
		count, printed := table.Rows[bucket]
		if !printed && !table.Complete {
			continue
		}
		reading := s.narrow(uint64(count))
		histogram.Bucket(bucket, reading)
		if bucket > 0 {
			reading.Scale = (limits[bucket-1] + 1) * unit
			reading.Part.Number = bucket
			histogram.Sum(reading)
		}
	}
}
