package gather

import (
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/otlptranslator"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// kinds gives each kind of metric its type in Prometheus, and the type that decides on the suffixes of its name.
var kinds = map[semconv.Kind]struct {
	shown  dto.MetricType
	naming otlptranslator.MetricType
}{
	semconv.Counter:   {dto.MetricType_COUNTER, otlptranslator.MetricTypeMonotonicCounter},
	semconv.UpDown:    {dto.MetricType_GAUGE, otlptranslator.MetricTypeNonMonotonicCounter},
	semconv.Gauge:     {dto.MetricType_GAUGE, otlptranslator.MetricTypeGauge},
	semconv.Histogram: {dto.MetricType_HISTOGRAM, otlptranslator.MetricTypeHistogram},
}

// family is what Prometheus is told about a metric.
type family struct {
	name, help string
	kind       dto.MetricType
}

// Name returns a metric's name in Prometheus, under the exporters' default translation.
func Name(m semconv.Metric) string {
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	// Build fails only for an empty name, which the catalogue's own test rules out.
	name, _ := namer.Build(otlptranslator.Metric{Name: m.Name, Unit: m.Unit, Type: kinds[m.Kind].naming})
	return name
}

func newFamily(m *collect.Metric) *family {
	return &family{name: Name(m.Metric), help: m.Description, kind: kinds[m.Kind].shown}
}

func (f *family) empty() *dto.MetricFamily {
	return &dto.MetricFamily{Name: &f.name, Help: &f.help, Type: &f.kind}
}

func sampleOf(point *collect.Point, labels []*dto.LabelPair) *dto.Metric {
	sample := &dto.Metric{Label: labels}
	switch point.Metric.Kind {
	case semconv.Counter:
		sample.Counter = &dto.Counter{Value: new(point.Float()), CreatedTimestamp: created(point)}
	case semconv.Histogram:
		sample.Histogram = histogramOf(point)
	default:
		sample.Gauge = &dto.Gauge{Value: new(point.Float())}
	}
	return sample
}

func histogramOf(point *collect.Point) *dto.Histogram {
	histogram := &dto.Histogram{SampleCount: new(point.Count()), SampleSum: new(point.Float()), CreatedTimestamp: created(point)}
	// Each of Prometheus's buckets includes those below it. The last one, which has no bound, follows from the count.
	var count uint64
	for i, bound := range point.Bounds {
		count += point.Counts[i]
		histogram.Bucket = append(histogram.Bucket, &dto.Bucket{UpperBound: new(bound), CumulativeCount: new(count)})
	}
	return histogram
}

// created returns nil for a total whose start is not known, since Prometheus takes this time for one at which the total was zero.
func created(point *collect.Point) *timestamppb.Timestamp {
	if point.IncludesPast {
		return nil
	}
	return timestamppb.New(point.Start)
}
