package rdmareceiver

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/starttime"
	"github.com/otelrdma/otelrdma/internal/version"
	"github.com/otelrdma/otelrdma/semconv"
)

// rdmaScraper fills the Collector's data from the engine. It is called by one goroutine at a time.
type rdmaScraper struct {
	config collect.Config
	engine *collect.Engine
	starts starttime.Tracker
	// problems are those that the engine has reported since the last scrape. It reports each only once.
	problems []error
}

func (s *rdmaScraper) start(context.Context, component.Host) (err error) {
	s.config.OnError = func(err error) { s.problems = append(s.problems, err) }
	s.engine, err = families.NewEngine(s.config)
	return err
}

// shutdown is also called if start failed or was never called.
func (s *rdmaScraper) shutdown(context.Context) error {
	if s.engine == nil {
		return nil
	}
	return s.engine.Close()
}

func (s *rdmaScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	data := pmetric.NewMetrics()
	scope := data.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty()
	scope.Scope().SetName(version.Scope)
	scope.Scope().SetVersion(version.Version)

	// The time is taken when the first point arrives, which is after the reads.
	begin := sync.OnceValue(func() time.Time {
		now := time.Now()
		s.starts.Begin(now)
		return now
	})
	metrics := map[*collect.Metric]pmetric.Metric{}
	s.engine.Collect(ctx, func(p *collect.Point) {
		now := begin()
		m, exists := metrics[p.Metric]
		if !exists {
			m = scope.Metrics().AppendEmpty()
			describe(m, p.Metric)
			metrics[p.Metric] = m
		}
		addPoint(m, p, pcommon.NewTimestampFromTime(s.starts.Of(p)), pcommon.NewTimestampFromTime(now))
	})
	begin() // A collection without points ends every series.

	problems := s.problems
	s.problems = nil
	if len(problems) > 0 {
		// After any other kind of error, the Collector would throw the data away.
		return data, scrapererror.NewPartialScrapeError(errors.Join(problems...), len(problems))
	}
	return data, nil
}

func describe(m pmetric.Metric, entry *collect.Metric) {
	m.SetName(entry.Name)
	m.SetUnit(entry.Unit)
	m.SetDescription(entry.Description)
	switch entry.Kind {
	case semconv.Gauge:
		m.SetEmptyGauge()
	case semconv.Histogram:
		m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	default:
		m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		m.Sum().SetIsMonotonic(entry.Kind == semconv.Counter)
	}
}

func addPoint(m pmetric.Metric, p *collect.Point, start, now pcommon.Timestamp) {
	var number pmetric.NumberDataPoint
	switch p.Metric.Kind {
	case semconv.Histogram:
		histogram := m.Histogram().DataPoints().AppendEmpty()
		histogram.SetStartTimestamp(start)
		histogram.SetTimestamp(now)
		histogram.SetCount(p.Count())
		histogram.SetSum(p.Float())
		histogram.ExplicitBounds().FromRaw(p.Bounds)
		histogram.BucketCounts().FromRaw(p.Counts)
		putAttributes(histogram.Attributes(), p.Labels.Set())
		return
	case semconv.Gauge:
		number = m.Gauge().DataPoints().AppendEmpty()
	default:
		number = m.Sum().DataPoints().AppendEmpty()
		number.SetStartTimestamp(start)
	}
	number.SetTimestamp(now)
	if p.Metric.IsFloat() {
		number.SetDoubleValue(p.Float())
	} else {
		number.SetIntValue(p.Int())
	}
	putAttributes(number.Attributes(), p.Labels.Set())
}

func putAttributes(into pcommon.Map, set attribute.Set) {
	into.EnsureCapacity(set.Len())
	for attributes := set.Iter(); attributes.Next(); {
		switch kv := attributes.Attribute(); kv.Value.Type() {
		case attribute.INT64:
			into.PutInt(string(kv.Key), kv.Value.AsInt64())
		case attribute.BOOL:
			into.PutBool(string(kv.Key), kv.Value.AsBool())
		default:
			into.PutStr(string(kv.Key), kv.Value.AsString())
		}
	}
}
