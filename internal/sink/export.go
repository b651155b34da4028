package sink

import (
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Export is one request.
type Export struct {
	Resource attribute.Set
	Header   http.Header
	Points   []snapshot.Point
	// Times has the times of each point, by the name that its method Series gives.
	Times map[string]Times
	// Delta says that its counters are deltas.
	Delta bool
	// Bytes is the size of the request before any compression.
	Bytes int
}

// Times are the start time and the own time of a point, in nanoseconds since 1970. A time that is not set is 0.
type Times struct{ Start, End uint64 }

// Decode takes a request as it is on the wire.
func Decode(encoded []byte) (Export, error) {
	request := new(service.ExportMetricsServiceRequest)
	err := proto.Unmarshal(encoded, request)
	return decode(request), err
}

func decode(request *service.ExportMetricsServiceRequest) Export {
	e := Export{Bytes: proto.Size(request), Times: map[string]Times{}}
	for _, resource := range request.GetResourceMetrics() {
		e.Resource = attributes(resource.GetResource().GetAttributes())
		for _, scope := range resource.GetScopeMetrics() {
			for _, m := range scope.GetMetrics() {
				e.addMetric(m)
			}
		}
	}
	return e
}

func (e *Export) addMetric(m *metrics.Metric) {
	switch data := m.GetData().(type) {
	case *metrics.Metric_Gauge:
		e.addNumbers(m, semconv.Gauge, data.Gauge.GetDataPoints())
	case *metrics.Metric_Sum:
		kind := semconv.UpDown
		if data.Sum.GetIsMonotonic() {
			kind = semconv.Counter
			e.Delta = data.Sum.GetAggregationTemporality() == metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA
		}
		e.addNumbers(m, kind, data.Sum.GetDataPoints())
	case *metrics.Metric_Histogram:
		for _, h := range data.Histogram.GetDataPoints() {
			point := snapshot.Point{
				Name: m.GetName(), Unit: m.GetUnit(), Kind: semconv.Histogram, Attributes: attributes(h.GetAttributes()),
				IsFloat: true, Float: h.GetSum(), Bounds: h.GetExplicitBounds(), Counts: h.GetBucketCounts(),
			}
			e.addPoint(point, Times{Start: h.GetStartTimeUnixNano(), End: h.GetTimeUnixNano()})
		}
	}
}

func (e *Export) addNumbers(m *metrics.Metric, kind semconv.Kind, numbers []*metrics.NumberDataPoint) {
	for _, number := range numbers {
		point := snapshot.Point{Name: m.GetName(), Unit: m.GetUnit(), Kind: kind, Attributes: attributes(number.GetAttributes())}
		switch value := number.GetValue().(type) {
		case *metrics.NumberDataPoint_AsDouble:
			point.IsFloat = true
			point.Float = value.AsDouble
		case *metrics.NumberDataPoint_AsInt:
			point.Int = value.AsInt
			point.Float = float64(value.AsInt)
		}
		e.addPoint(point, Times{Start: number.GetStartTimeUnixNano(), End: number.GetTimeUnixNano()})
	}
}

func (e *Export) addPoint(point snapshot.Point, times Times) {
	e.Points = append(e.Points, point)
	e.Times[point.Series()] = times
}

func attributes(pairs []*common.KeyValue) attribute.Set {
	var list []attribute.KeyValue
	for _, pair := range pairs {
		switch value := pair.GetValue().GetValue().(type) {
		case *common.AnyValue_IntValue:
			list = append(list, attribute.Int64(pair.GetKey(), value.IntValue))
		case *common.AnyValue_BoolValue:
			list = append(list, attribute.Bool(pair.GetKey(), value.BoolValue))
		default:
			list = append(list, attribute.String(pair.GetKey(), pair.GetValue().GetStringValue()))
		}
	}
	return attribute.NewSet(list...)
}
