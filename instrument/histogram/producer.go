// Package histogram exports the histograms that the kernel keeps. OpenTelemetry has no asynchronous
// histogram, so they take a Producer, and with it the SDK; that is why this is not part of package instrument.
//
// The SDK's views do not apply to a Producer. Use instrument.WithoutMetrics to leave a histogram out.
package histogram

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
)

// Producer is a [metric.Producer] for one reader. It is safe for concurrent use.
type Producer struct {
	temporality metricdata.Temporality
	// mixed is the "lowmemory" preference: histograms are deltas, but counters are not and so start at the kernel's value.
	mixed bool

	mu       sync.Mutex
	engine   *collect.Engine
	previous map[uint64]totals // by series, under delta
	lastTime time.Time
}

type totals struct {
	counts []uint64
	sum    float64
}

// NewProducer returns a Producer to give to one reader with [metric.WithProducer]. Pass the Temporality
// method of the reader's exporter; nil is cumulative. It produces nothing until it is attached.
func NewProducer(temporality metric.TemporalitySelector) *Producer {
	p := &Producer{temporality: metricdata.CumulativeTemporality}
	if temporality != nil && temporality(metric.InstrumentKindHistogram) == metricdata.DeltaTemporality {
		p.temporality = metricdata.DeltaTemporality
		p.mixed = temporality(metric.InstrumentKindObservableCounter) != metricdata.DeltaTemporality
	}
	return p
}

// Attach makes p serve the histograms of rdma, or none if it is nil.
func (p *Producer) Attach(rdma *instrument.Instrumentation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.engine, p.previous, p.lastTime = nil, nil, time.Now()
	if rdma != nil {
		p.engine = observe.Of(rdma).Engine()
	}
}

// Produce returns what the instruments' callback has just read. It reads nothing itself, and never fails.
func (p *Producer) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine == nil {
		return nil, nil
	}
	now := time.Now()
	current := map[uint64]totals{}
	var order []*collect.Metric
	points := map[*collect.Metric][]metricdata.HistogramDataPoint[float64]{}
	p.engine.Histograms(func(point *collect.Point) {
		data := metricdata.HistogramDataPoint[float64]{
			Attributes: point.Labels.Set(), StartTime: point.Start, Time: now,
			Bounds: slices.Clone(point.Bounds), BucketCounts: slices.Clone(point.Counts), Count: point.Count(), Sum: point.Float(),
		}
		if p.temporality == metricdata.DeltaTemporality {
			current[point.Series] = totals{slices.Clone(point.Counts), data.Sum}
			before, known := p.previous[point.Series]
			if !known && p.mixed && !p.engine.Env().CountFromZero {
				before = current[point.Series] // all since boot is not one interval's
			}
			data.StartTime, data.Sum = p.lastTime, data.Sum-before.sum
			for bucket, count := range before.counts {
				data.BucketCounts[bucket] -= count
				data.Count -= count
			}
		}
		if points[point.Metric] = append(points[point.Metric], data); len(points[point.Metric]) == 1 {
			order = append(order, point.Metric)
		}
	})
	var metrics []metricdata.Metrics
	for _, m := range order {
		metrics = append(metrics, metricdata.Metrics{
			Name: m.Name, Unit: m.Unit, Description: m.Description,
			Data: metricdata.Histogram[float64]{Temporality: p.temporality, DataPoints: points[m]},
		})
	}
	p.previous, p.lastTime = current, now
	if len(metrics) == 0 {
		return nil, nil
	}
	return []metricdata.ScopeMetrics{{Scope: instrumentation.Scope{Name: instrument.ScopeName, Version: instrument.Version()}, Metrics: metrics}}, nil
}
