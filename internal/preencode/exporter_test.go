package preencode

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"pgregory.net/rapid"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// server refuses each request once, so that every export is also a retry.
type server struct {
	service.UnimplementedMetricsServiceServer
	refused  bool
	requests chan *service.ExportMetricsServiceRequest
}

func (s *server) Export(_ context.Context, request *service.ExportMetricsServiceRequest) (*service.ExportMetricsServiceResponse, error) {
	if s.refused = !s.refused; s.refused {
		return nil, status.Error(codes.Unavailable, "try again")
	}
	s.requests <- request
	return &service.ExportMetricsServiceResponse{}, nil
}

func drawAttribute(t *rapid.T) attribute.KeyValue {
	key := attribute.Key(rapid.StringN(1, 200, -1).Draw(t, "key"))
	return rapid.SampledFrom([]attribute.KeyValue{
		key.String(rapid.StringN(0, 300, -1).Draw(t, "text")), key.Int64(rapid.Int64().Draw(t, "number")), key.Bool(rapid.Bool().Draw(t, "flag")),
		key.String(""), key.Int(0), key.Int(1), key.Float64(0.5),
	}).Draw(t, "attribute")
}

func drawData[N int64 | float64](t *rapid.T, sets []attribute.Set, values *rapid.Generator[N]) metricdata.Aggregation {
	times := rapid.SampledFrom([]time.Time{{}, time.Unix(0, 0), time.Unix(1_800_000_000, 5), time.Unix(1_800_000_060, 7)})
	points := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) metricdata.DataPoint[N] {
		p := metricdata.DataPoint[N]{
			Attributes: sets[rapid.IntRange(0, len(sets)-1).Draw(t, "set")],
			StartTime:  times.Draw(t, "start"), Time: times.Draw(t, "time"), Value: values.Draw(t, "value"),
		}
		if rapid.IntRange(0, 50).Draw(t, "exemplar") == 25 {
			p.Exemplars = []metricdata.Exemplar[N]{{Value: 1}}
		}
		return p
	}), 0, 5).Draw(t, "points")
	kinds := []metricdata.Aggregation{
		metricdata.Sum[N]{DataPoints: points, Temporality: metricdata.CumulativeTemporality, IsMonotonic: true},
		metricdata.Sum[N]{DataPoints: points, Temporality: metricdata.CumulativeTemporality},
		metricdata.Sum[N]{DataPoints: points, Temporality: metricdata.DeltaTemporality, IsMonotonic: true},
		metricdata.Gauge[N]{DataPoints: points},
		metricdata.Histogram[N]{Temporality: metricdata.DeltaTemporality, DataPoints: []metricdata.HistogramDataPoint[N]{{Count: 1, BucketCounts: []uint64{1}}}},
		metricdata.Sum[N]{DataPoints: points},
	}
	return kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]
}

func drawExport(t *rapid.T) *metricdata.ResourceMetrics {
	var sets []attribute.Set
	for _, pairs := range rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(drawAttribute), 0, 4), 1, 4).Draw(t, "sets") {
		sets = append(sets, attribute.NewSet(pairs...))
	}
	data := &metricdata.ResourceMetrics{Resource: resource.Default()}
	for range rapid.IntRange(0, 2).Draw(t, "scopes") {
		var scope metricdata.ScopeMetrics
		for range rapid.IntRange(0, 5).Draw(t, "metrics") {
			m := metricdata.Metrics{Name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"), Unit: "By", Description: "Some."}
			if rapid.Bool().Draw(t, "floats") {
				m.Data = drawData(t, sets, rapid.Float64())
			} else {
				m.Data = drawData(t, sets, rapid.Int64())
			}
			scope.Metrics = append(scope.Metrics, m)
		}
		data.ScopeMetrics = append(data.ScopeMetrics, scope)
	}
	return data
}

func TestRequestsEqualThoseOfTheSDKsExporter(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	receiver, rpc := &server{requests: make(chan *service.ExportMetricsServiceRequest, 1)}, grpc.NewServer()
	service.RegisterMetricsServiceServer(rpc, receiver)
	go rpc.Serve(listener) //nolint:errcheck // it ends with Stop
	defer rpc.Stop()
	options := []otlpmetricgrpc.Option{
		otlpmetricgrpc.WithEndpointURL("http://" + listener.Addr().String()),
		otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig{Enabled: true, InitialInterval: time.Microsecond, MaxInterval: time.Millisecond}),
	}
	ours, err := NewExporter(t.Context(), options...)
	testkit.Must(t, err)
	defer ours.Shutdown(t.Context())
	theirs, err := otlpmetricgrpc.New(t.Context(), options...)
	testkit.Must(t, err)
	defer theirs.Shutdown(t.Context())

	rapid.Check(t, func(t *rapid.T) {
		data := drawExport(t)
		send := func(exporter metric.Exporter) (request *service.ExportMetricsServiceRequest, failed bool) {
			err := exporter.Export(t.Context(), data)
			if len(receiver.requests) == 0 {
				t.Fatal("nothing arrived:", err)
			}
			return <-receiver.requests, err != nil
		}
		got, failed := send(ours) // first, in case it changes the data
		want, shouldFail := send(theirs)
		if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" || failed != shouldFail {
			t.Fatalf("failed: %v, want %v; -want +got:\n%s", failed, shouldFail, diff)
		}
	})
}
