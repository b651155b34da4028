//go:build !lab

package bench

import (
	"fmt"
	"net"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/preencode"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// discardingServer takes any request without decoding it.
func discardingServer(b *testing.B) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(b, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if err := stream.RecvMsg(new(emptypb.Empty)); err != nil {
			return err
		}
		return stream.SendMsg(new(emptypb.Empty))
	}))
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	b.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

// BenchmarkExport is why package preencode exists.
func BenchmarkExport(b *testing.B) {
	k, reader := testkit.NewKernel(), metric.NewManualReader()
	for i := range 32 {
		k.AddMLX5(fmt.Sprint("mlx5_", i))
	}
	settings := observe.Settings{Config: collect.DefaultConfig(), Provider: metric.NewMeterProvider(metric.WithReader(reader))}
	settings.Kernel = k
	registration, err := observe.Start(settings)
	testkit.Must(b, err)
	defer registration.Shutdown(b.Context())
	var data metricdata.ResourceMetrics
	testkit.Must(b, reader.Collect(b.Context(), &data))

	endpoint := otlpmetricgrpc.WithEndpointURL(discardingServer(b))
	exportWith := func(exporter metric.Exporter, err error) func() {
		testkit.Must(b, err)
		return func() { testkit.Must(b, exporter.Export(b.Context(), &data)) }
	}
	ours, plain := exportWith(preencode.NewExporter(b.Context(), endpoint)), exportWith(otlpmetricgrpc.New(b.Context(), endpoint))
	times := medians(501, ours, plain)
	b.ReportMetric(times[1]/times[0], "x-faster")
	b.ReportMetric(testing.AllocsPerRun(20, plain)/testing.AllocsPerRun(20, ours), "x-fewer-allocs")
	b.ReportMetric(float64(len(testkit.FromSDK(&data))), "points")
	b.ReportMetric(0, "ns/op")
}
