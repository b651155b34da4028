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
	Delta    bool // its counters are deltas
	Bytes    int
}

// Decode takes a request as it is on the wire.
func Decode(encoded []byte) (Export, error) {
	request := new(service.ExportMetricsServiceRequest)
	err := proto.Unmarshal(encoded, request)
	return decode(request), err
}

func decode(request *service.ExportMetricsServiceRequest) Export {
	e := Export{Bytes: proto.Size(request)}
	for _, resource := range request.GetResourceMetrics() {
		e.Resource = attributes(resource.GetResource().GetAttributes())
		for _, scope := range resource.GetScopeMetrics() {
			for _, m := range scope.GetMetrics() {
				e.add(m)
			}
		}
	}
	return e
}

func (e *Export) add(m *metrics.Metric) {
	kind, numbers := semconv.Gauge, m.GetGauge().GetDataPoints()
	if sum := m.GetSum(); sum != nil {
		if kind, numbers = semconv.UpDown, sum.GetDataPoints(); sum.GetIsMonotonic() {
			kind, e.Delta = semconv.Counter, sum.GetAggregationTemporality() == metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA
		}
	}
	for _, n := range numbers {
		p := snapshot.Point{Name: m.GetName(), Unit: m.GetUnit(), Kind: kind, Attributes: attributes(n.GetAttributes()), Int: n.GetAsInt(), Float: float64(n.GetAsInt())}
		if _, p.IsFloat = n.GetValue().(*metrics.NumberDataPoint_AsDouble); p.IsFloat {
			p.Float = n.GetAsDouble()
		}
		e.Points = append(e.Points, p)
	}
	for _, h := range m.GetHistogram().GetDataPoints() {
		e.Points = append(e.Points, snapshot.Point{
			Name: m.GetName(), Unit: m.GetUnit(), Kind: semconv.Histogram, Attributes: attributes(h.GetAttributes()),
			IsFloat: true, Float: h.GetSum(), Bounds: h.GetExplicitBounds(), Counts: h.GetBucketCounts(),
		})
	}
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
