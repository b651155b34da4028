package collect

import "github.com/otelrdma/otelrdma/semconv"

// sumBucket holds a histogram's sum.
const sumBucket = -1

// Histogram is where the buckets of one histogram go.
type Histogram struct {
	out        *Output
	metric     *Metric
	labels     *Labels
	bounds     []float64
	part       int
	hideAtZero bool
}

// Histogram begins one that has no attributes.
func (o *Output) Histogram(m *Metric, bounds []float64) Histogram {
	return Histogram{out: o, metric: m, labels: o.Labels(), bounds: bounds}
}

// OnCPU returns one CPU's share, which is treated as CountOnCPU treats a counter's.
func (h Histogram) OnCPU(cpu int, lowest bool) Histogram {
	if h.part = cpu; h.out.env.PerCPU {
		h.labels, h.hideAtZero = h.labels.Int(semconv.CPUKey, cpu), !lowest
	}
	return h
}

// Bucket reports how many samples a bucket has. The one after the last bound has no limit.
func (h Histogram) Bucket(bucket int, reading Reading) {
	h.add(h.metric.Samples, nil, bucket, reading)
	h.add(h.metric, h.bounds, bucket, reading)
}

// Sum reports the sum of the samples, or the part of it that the reading names.
func (h Histogram) Sum(reading Reading) { h.add(h.metric, h.bounds, sumBucket, reading) }

func (h Histogram) add(m *Metric, bounds []float64, bucket int, reading Reading) {
	reading.Part.Number += h.part
	if s := h.out.add(m, h.labels, bucket, reading); s != nil {
		s.bounds, s.hideAtZero = bounds, h.hideAtZero
	}
}
