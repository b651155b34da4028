package collect

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/series"
)

// Histogram takes the buckets of one histogram.
type Histogram struct {
	out   *Output
	place series.Place
}

// Histogram begins one that has no attributes. The bounds are the buckets' upper limits, and one more bucket takes the rest.
func (o *Output) Histogram(m *Metric, bounds []float64) Histogram {
	return Histogram{out: o, place: series.Place{Metric: m, Labels: o.Labels(), Bounds: bounds}}
}

// With returns a histogram of the same metric that has attributes.
func (h Histogram) With(labels *Labels) Histogram {
	h.place.Labels = labels
	return h
}

// OnCPU returns one CPU's share, which is treated as CountOnCPU treats a counter's.
func (h Histogram) OnCPU(cpu int, isFirst bool) Histogram {
	h.place = h.out.onCPU(h.place, cpu, isFirst)
	return h
}

// Bucket reports how many samples a bucket has.
func (h Histogram) Bucket(bucket int, reading series.Reading) {
	if bucket < 0 || bucket > len(h.place.Bounds) {
		panic(fmt.Sprintf("%s has no bucket %d", h.place.Metric.Name, bucket))
	}
	h.place.Bucket = bucket

	samples := h.place
	samples.Metric = h.place.Metric.Samples
	samples.Bounds = nil
	h.out.count(samples, reading)
	h.out.count(h.place, reading)
}

// Sum reports the sum of the samples, or the part of it that the reading names.
func (h Histogram) Sum(reading series.Reading) {
	h.place.Bucket = series.SumBucket
	h.out.count(h.place, reading)
}
