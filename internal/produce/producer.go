// Package produce turns the engine's points into the SDK's metric data, with no instrument in between.
// The agent gets all that it exports this way, and package histogram gets the histograms.
package produce

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/starttime"
	"github.com/otelrdma/otelrdma/internal/version"
	"github.com/otelrdma/otelrdma/semconv"
)

// Options describe the reader that a Producer serves.
type Options struct {
	// Temporality is the method of that name of the reader's exporter. Nil means cumulative.
	Temporality metric.TemporalitySelector
	// HistogramsOnly gives only the histograms of the engine's last collection, and reads nothing.
	// It is for a reader whose instruments have just made that collection.
	HistogramsOnly bool
}

// Producer is a [metric.Producer] for one reader: it remembers what that reader was last given.
// It is safe for concurrent use.
type Producer struct {
	engine  *collect.Engine
	options Options
	// Up-down counters have no field here, since every preference of OTLP keeps them cumulative.
	counters, histograms metricdata.Temporality

	mu     sync.Mutex
	data   builder
	starts starttime.Tracker
	deltas deltas
}

// New returns a Producer of the engine's points.
func New(engine *collect.Engine, options Options) *Producer {
	temporality := options.Temporality
	if temporality == nil {
		temporality = metric.DefaultTemporalitySelector
	}
	return &Producer{
		engine:     engine,
		options:    options,
		counters:   temporality(metric.InstrumentKindObservableCounter),
		histograms: temporality(metric.InstrumentKindHistogram),
		data:       make(builder, len(collect.Catalogue())),
	}
}

// Produce collects, and returns data that the caller may keep. It never fails, because the SDK would then export nothing.
func (p *Producer) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	p.mu.Lock()
	defer p.mu.Unlock()

	// The time is taken when the first point arrives, which is after the reads.
	begin := sync.OnceValue(func() time.Time {
		now := time.Now()
		p.starts.Begin(now)
		p.deltas.begin(now)
		return now
	})
	visit := func(point *collect.Point) { p.add(point, begin()) }
	if p.options.HistogramsOnly {
		p.engine.Histograms(visit)
	} else {
		// A collection that was cancelled would leave its reads in flight, and the next one, which at a stop
		// follows at once, would have to pass over those sources. The read timeout still bounds it.
		p.engine.Collect(context.WithoutCancel(ctx), visit)
	}
	begin() // A collection without points ends every series.

	metrics := p.data.take()
	if len(metrics) == 0 {
		return nil, nil
	}
	scope := instrumentation.Scope{Name: version.Scope, Version: version.Version}
	return []metricdata.ScopeMetrics{{Scope: scope, Metrics: metrics}}, nil
}

// Undelivered says that nothing of the last collection reached its consumer. See [starttime.Tracker.Undelivered].
// Deltas are not sent again, since an export that timed out may have arrived, and would then count twice.
func (p *Producer) Undelivered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starts.Undelivered()
}

func (p *Producer) add(point *collect.Point, now time.Time) {
	temporality := metricdata.CumulativeTemporality
	switch point.Metric.Kind {
	case semconv.Counter:
		temporality = p.counters
	case semconv.Histogram:
		temporality = p.histograms
	}

	value := valueOf(point)
	var start time.Time
	switch {
	case temporality == metricdata.DeltaTemporality:
		value, start = p.deltas.of(point, value)
	case point.Metric.Kind == semconv.Gauge:
		// A gauge is a reading at one moment, and has no start.
	default:
		start = p.starts.Of(point)
	}
	p.data.add(point, sample{value: value, temporality: temporality, start: start, time: now})
}
