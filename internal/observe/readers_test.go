package observe_test

import (
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The global provider wraps the SDK's observers, until it has one.
var earlyProvider = otel.GetMeterProvider()

func TestReaderThatMissedAnEndSeesNoFall(t *testing.T) {
	for _, global := range []bool{false, true} {
		if global && otel.GetMeterProvider() != earlyProvider {
			continue // with -count: it takes an SDK only once
		}
		k := testkit.NewKernel()
		k.AddMLX5("mlx5_0")
		k.AddMLX5("mlx5_1")
		fast := metric.NewManualReader(metric.WithTemporalitySelector(metric.DeltaTemporalitySelector))
		slow := metric.NewManualReader(metric.WithTemporalitySelector(metric.DeltaTemporalitySelector))
		provider := metric.NewMeterProvider(metric.WithReader(fast), metric.WithReader(slow))
		settings := observe.Settings{Config: collect.DefaultConfig(), Provider: provider}
		if settings.Kernel, settings.CountFromZero = k, true; global {
			settings.Provider = earlyProvider
		}
		registration, err := observe.Start(settings)
		testkit.Must(t, err)
		if global {
			otel.SetMeterProvider(provider)
		}
		want := func(reader *metric.ManualReader, lines ...string) {
			t.Helper()
			var data metricdata.ResourceMetrics
			testkit.Must(t, reader.Collect(t.Context(), &data))
			points := testkit.FromSDK(&data)
			points.Want(t, lines...)
			for _, p := range points.Select("reader.time") {
				if p.Float < 0 {
					t.Errorf("%s fell by %g", p.Series(), -p.Float)
				}
			}
		}
		errors := func(count string) { k.Write(testkit.PortDir("mlx5_0")+"/counters/symbol_error", count) }

		errors("0")
		want(fast)
		want(slow)
		errors("100")
		want(slow, "port.symbol_error mlx5_0 -> 100")
		k.Remove(testkit.DeviceDir("mlx5_0"))
		want(fast, "port.symbol_error mlx5_0 -> none")
		k.AddMLX5("mlx5_0")
		k.AddMLX5("mlx5_2")
		errors("0")
		want(fast, "port.symbol_error mlx5_0 -> 0")
		errors("7")
		want(fast, "port.symbol_error mlx5_0 -> 7")
		want(slow, "port.symbol_error mlx5_0 -> none", "port.up mlx5_0 -> 1", "port.symbol_error mlx5_1 -> 0", "port.symbol_error mlx5_2 -> 0")
		want(slow, "port.symbol_error mlx5_0 -> 7")
		testkit.Must(t, registration.Shutdown(t.Context()))
	}
}
