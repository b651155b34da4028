package produce

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// sample is what a reader is told about one point.
type sample struct {
	value
	temporality metricdata.Temporality
	start, time time.Time
}

// builder groups the points of a collection by their metric's index in the catalogue. The engine visits them source by source.
// One builder serves all collections, so that each slice can be made with the size that it had last time.
type builder []metricPoints

// metricPoints has the points of one metric, in the one slice that fits its type.
type metricPoints struct {
	metric      *collect.Metric
	temporality metricdata.Temporality
	integers    []metricdata.DataPoint[int64]
	floats      []metricdata.DataPoint[float64]
	histograms  []metricdata.HistogramDataPoint[float64]
	// expected is how many points the metric had in the last collection.
	expected int
}

func (b builder) add(point *collect.Point, s sample) {
	points := &b[point.Metric.Index]
	points.metric = point.Metric
	points.temporality = s.temporality
	attributes := point.Labels.Set()
	switch {
	case point.Metric.Kind == semconv.Histogram:
		var count uint64
		for _, inBucket := range s.counts {
			count += inBucket
		}
		points.histograms = append(withRoom(points.histograms, points.expected), metricdata.HistogramDataPoint[float64]{
			Attributes: attributes, StartTime: s.start, Time: s.time,
			Bounds: slices.Clone(point.Bounds), BucketCounts: s.counts, Count: count, Sum: s.float,
		})
	case point.Metric.IsFloat():
		points.floats = append(withRoom(points.floats, points.expected),
			metricdata.DataPoint[float64]{Attributes: attributes, StartTime: s.start, Time: s.time, Value: s.float})
	default:
		points.integers = append(withRoom(points.integers, points.expected),
			metricdata.DataPoint[int64]{Attributes: attributes, StartTime: s.start, Time: s.time, Value: s.integer})
	}
}

func withRoom[P any](points []P, expected int) []P {
	if points == nil {
		return make([]P, 0, expected)
	}
	return points
}

// take returns the metrics that have points, in the order of the catalogue. The builder keeps nothing of them.
func (b builder) take() []metricdata.Metrics {
	var metrics []metricdata.Metrics
	for i, points := range b {
		b[i] = metricPoints{expected: len(points.integers) + len(points.floats) + len(points.histograms)}
		if m := points.metric; m != nil {
			metrics = append(metrics, metricdata.Metrics{Name: m.Name, Unit: m.Unit, Description: m.Description, Data: points.aggregation()})
		}
	}
	return metrics
}

func (p metricPoints) aggregation() metricdata.Aggregation {
	switch {
	case p.metric.Kind == semconv.Histogram:
		return metricdata.Histogram[float64]{Temporality: p.temporality, DataPoints: p.histograms}
	case p.metric.IsFloat():
		return numbers(p.metric.Kind, p.temporality, p.floats)
	default:
		return numbers(p.metric.Kind, p.temporality, p.integers)
	}
}

func numbers[N int64 | float64](kind semconv.Kind, temporality metricdata.Temporality, points []metricdata.DataPoint[N]) metricdata.Aggregation {
	if kind == semconv.Gauge {
		return metricdata.Gauge[N]{DataPoints: points}
	}
	return metricdata.Sum[N]{Temporality: temporality, IsMonotonic: kind == semconv.Counter, DataPoints: points}
}
