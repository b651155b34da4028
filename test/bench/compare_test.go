// Package bench holds the benchmarks of docs/performance.md. "make bench" runs them, and those with the tag lab run inside QEMU.
// The things that are compared take turns in one process, and each figure is a ratio of medians.
package bench

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// start sets up the library and warms it up, and returns a function that makes one whole collection through the SDK.
// Like a PeriodicReader, that function reuses its result.
func start(t testing.TB, options ...func(*collect.Config)) (collectOnce func()) {
	reader := metric.NewManualReader()
	settings := observe.Settings{Config: collect.DefaultConfig(), Provider: metric.NewMeterProvider(metric.WithReader(reader), metric.WithCardinalityLimit(0))}
	settings.MaxSeries = 0
	settings.ReadTimeout = time.Minute
	settings.OnError = func(err error) { t.Error(err) }
	for _, option := range options {
		option(&settings.Config)
	}
	registration, err := observe.Start(settings)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = registration.Shutdown(context.Background()) })
	var data metricdata.ResourceMetrics
	collectOnce = func() { testkit.Must(t, reader.Collect(context.Background(), &data)) }
	for range 4 {
		collectOnce()
	}
	return collectOnce
}

// medians runs each piece of work in turn, rounds times, and returns their median times in seconds.
func medians(rounds int, works ...func()) []float64 {
	times := make([][]float64, len(works))
	for range rounds {
		for i, work := range works {
			began := time.Now()
			work()
			times[i] = append(times[i], time.Since(began).Seconds())
		}
	}
	var middle []float64
	for _, each := range times {
		slices.Sort(each)
		middle = append(middle, each[rounds/2])
	}
	return middle
}

// liveHeap collects garbage twice, because what a sync.Pool holds survives the first time.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// scale reports by how much time and memory grow from a small host to one that is ten times as large.
func scale(b *testing.B, small, large func(*collect.Config)) {
	empty := liveHeap()
	few := start(b, small)
	withFew := liveHeap()
	many := start(b, large)
	withBoth := liveHeap()
	times := medians(21, few, many)
	b.ReportMetric(times[1]/times[0], "x-time")
	b.ReportMetric((withBoth-withFew)/(withFew-empty), "x-memory")
	b.ReportMetric((withBoth-withFew)/1e6, "MB-large")
	b.ReportMetric(0, "ns/op")
}
