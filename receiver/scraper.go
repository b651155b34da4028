package rdmareceiver

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/version"
	"github.com/otelrdma/otelrdma/semconv"
)

// rdmaScraper is called by one goroutine at a time.
type rdmaScraper struct {
	config   collect.Config
	engine   *collect.Engine
	problems []error
	starts   map[uint64]pcommon.Timestamp // by series
}

func (s *rdmaScraper) start(context.Context, component.Host) (err error) {
	s.config.OnError = func(err error) { s.problems = append(s.problems, err) }
	s.engine, err = families.NewEngine(s.config)
	return err
}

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
	metrics := map[*collect.Metric]pmetric.Metric{}
	earlier := s.starts
	s.starts = make(map[uint64]pcommon.Timestamp, len(earlier))
	var now pcommon.Timestamp
	s.engine.Collect(ctx, func(p *collect.Point) {
		if now == 0 {
			now = pcommon.NewTimestampFromTime(time.Now())
		}
		m, made := metrics[p.Metric]
		if !made {
			m = scope.Metrics().AppendEmpty()
			describe(m, p.Metric)
			metrics[p.Metric] = m
		}
		start := pcommon.NewTimestampFromTime(p.Start)
		// Nobody knows when the kernel began to count. OTLP says so by a first point that starts at its own time.
		if !s.config.CountFromZero && p.Metric.Family != "" {
			if start = earlier[p.Series]; start == 0 {
				start = now
			}
			s.starts[p.Series] = start
		}
		addPoint(m, p, start, now)
	})

	// A plain error would throw the data away. Each problem is new: the engine tells of it once.
	problems := s.problems
	if s.problems = nil; len(problems) > 0 {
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
	if number.SetTimestamp(now); p.Metric.IsFloat() {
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
