package instrument_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	api "go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/goleak"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type reader struct {
	*metric.ManualReader
	producer *histogram.Producer
}

func newReader(temporality metric.TemporalitySelector) reader {
	producer := histogram.NewProducer(temporality)
	return reader{metric.NewManualReader(metric.WithTemporalitySelector(temporality), metric.WithProducer(producer)), producer}
}

func cumulative() reader { return newReader(metric.CumulativeTemporalitySelector) }
func delta() reader      { return newReader(metric.DeltaTemporalitySelector) }

func (r reader) points(t testing.TB) testkit.Points {
	t.Helper()
	var data metricdata.ResourceMetrics
	if err := r.Collect(context.Background(), &data); err != nil {
		t.Error(err)
	}
	return testkit.FromSDK(&data)
}

func newProvider(readers ...reader) *metric.MeterProvider {
	var options []metric.Option
	for _, r := range readers {
		options = append(options, metric.WithReader(r.ManualReader))
	}
	return metric.NewMeterProvider(options...)
}

// startOn starts the library until the test ends. Unless an option says otherwise, it reads an empty host.
func startOn(t testing.TB, provider api.MeterProvider, options ...instrument.Option) *instrument.Instrumentation {
	t.Helper()
	defaults := []instrument.Option{instrument.WithMeterProvider(provider), instrument.WithRoot(t.TempDir())}
	rdma, err := instrument.Start(append(defaults, options...)...)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, rdma.Shutdown(context.Background())) })
	return rdma
}

// start is startOn for a new provider with the given readers, whose producers it attaches.
func start(t testing.TB, readers []reader, options ...instrument.Option) *instrument.Instrumentation {
	t.Helper()
	rdma := startOn(t, newProvider(readers...), options...)
	for _, r := range readers {
		r.producer.Attach(rdma)
	}
	return rdma
}

// write replaces a file in one step, as a collection may be reading it.
func write(t testing.TB, root, name, content string) {
	t.Helper()
	testkit.Must(t, os.WriteFile(filepath.Join(root, "new"), []byte(content), 0o600))
	testkit.Must(t, os.Rename(filepath.Join(root, "new"), filepath.Join(root, name)))
}

var symbolError = testkit.PortDir("mlx5_0") + "/counters/symbol_error"

func TestInstrumentsFollowTheCatalogue(t *testing.T) {
	r := cumulative()
	start(t, []reader{r}, instrument.WithRoot(testkit.EveryFile(t)))
	catalogue := map[string]semconv.Metric{}
	for _, m := range semconv.All() {
		catalogue[m.Name] = m
	}
	points := r.points(t)
	for _, p := range points {
		m := catalogue[p.Name]
		if p.Kind != m.Kind || p.Unit != m.Unit || p.IsFloat != (m.IsFloat() || m.Kind == semconv.Histogram) {
			t.Errorf("%+v is not a %+v", p, m)
		}
	}
	points.Want(t, "port.io transmit -> 4000", "rtrs.heartbeat.latency -> 0.000025", "port.state -> 4", "port.up -> 1")
}

func TestEachReaderSeesEachEventOnce(t *testing.T) {
	root := testkit.EveryFile(t)
	readers := []reader{delta(), delta(), cumulative()}
	start(t, readers, instrument.WithRoot(root), instrument.WithCountFromZero())
	var symbolErrors, samples [2]int64
	take := func(i int) {
		points := readers[i].points(t)
		symbolErrors[i] += points.Sum("port.symbol_error")
		samples[i] += int64(points.One(t, "sdp.send_size").Samples())
	}
	var running sync.WaitGroup
	for step := 2; step <= 21; step++ {
		running.Go(func() { take(0) })
		if step%3 == 0 {
			running.Go(func() { take(1) })
		}
		write(t, root, symbolError, fmt.Sprint(step-1))
		write(t, root, "proc/net/sdpstats", testkit.SDPStats(step))
		running.Wait()
	}
	take(0)
	take(1)
	if symbolErrors != [2]int64{20, 20} || samples != [2]int64{18000, 18000} {
		t.Errorf("the deltas add up to %v errors and %v samples", symbolErrors, samples)
	}
	readers[2].points(t).Want(t, "port.symbol_error -> 20", "sdp.send_size.samples -> 18000", "sdp.poll_hit_usec -> 0.0028")
}

func TestDeltaPreferenceCountsFromZero(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "Delta")
	r := delta()
	start(t, []reader{r}, instrument.WithRoot(testkit.EveryFile(t)))
	r.points(t).Want(t, "port.io transmit -> 0", "sdp.send_size -> 0", "port.speed -> 12500000000")
}

func TestLowMemoryHistogramsBringNoSpike(t *testing.T) {
	root := testkit.EveryFile(t)
	r := newReader(metric.LowMemoryTemporalitySelector)
	start(t, []reader{r}, instrument.WithRoot(root), instrument.WithMetrics("rdma.sdp.poll_hit_usec"))
	r.points(t).Want(t, "sdp.* -> 0")
	write(t, root, "proc/net/sdpstats", testkit.SDPStats(2))
	r.points(t).Want(t, "sdp.* -> 0.00014")
}

func TestAttachingAgainRepeatsNoDelta(t *testing.T) {
	root := testkit.EveryFile(t)
	r := delta()
	rdma := start(t, []reader{r}, instrument.WithRoot(root), instrument.WithCountFromZero(), instrument.WithMetrics("rdma.sdp.poll_hit_usec"))
	write(t, root, "proc/net/sdpstats", testkit.SDPStats(2))
	r.points(t).Want(t, "sdp.* -> 0.00014")
	r.producer.Attach(rdma)
	r.points(t).Want(t, "sdp.* -> 0")
}

func TestSDKLimitIsNeverReached(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "", "counters/symbol_error 0")
	for i := range 2100 {
		k.Put(testkit.PortDir("odd"), fmt.Sprintf("hw_counters/c%d 1", i))
	}
	r := cumulative()
	log := new(testkit.Log)
	start(t, []reader{r}, instrument.WithRoot(k.Tree(t, nil)), instrument.WithErrorHandler(log.Handle))
	r.points(t).Want(t, "port.hw_gauge -> 1999 points", "port.hw_gauge overflow=true -> none", "reader.dropped_series -> 101")
	log.Want(t, "WithCardinalityLimit")
}

// globalSDK serves every run of a test: the global provider delegates only to the first SDK that a process gives it.
var globalSDK = sync.OnceValue(func() *metric.MeterProvider {
	return metric.NewMeterProvider(metric.WithReader(metric.NewManualReader()))
})

func TestSecondStart(t *testing.T) {
	root := instrument.WithRoot(t.TempDir())
	provider := globalSDK()
	first, err := instrument.Start(root) // on the global provider, before it has an SDK
	testkit.Must(t, err)
	otel.SetMeterProvider(provider)
	for _, option := range []instrument.Option{nil, instrument.WithMeterProvider(provider)} {
		if _, err := instrument.Start(root, option); !errors.Is(err, instrument.ErrAlreadyStarted) {
			t.Errorf("a second start: %v", err)
		}
	}
	start(t, []reader{cumulative()}) // another provider
	for range 2 {
		testkit.Must(t, first.Shutdown(t.Context()))
	}
	if _, err := instrument.Start(instrument.WithFamilies("nope")); err == nil || errors.Is(err, instrument.ErrAlreadyStarted) {
		t.Errorf("a bad option: %v", err)
	}
	again, err := instrument.Start(root)
	testkit.Must(t, err)
	testkit.Must(t, again.Shutdown(t.Context()))
}

func TestShutdownReturnsWhenItsContextEnds(t *testing.T) {
	r := cumulative()
	provider := metric.NewMeterProvider(metric.WithReader(r.ManualReader))
	rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithRoot(testkit.EveryFile(t)))
	testkit.Must(t, err)
	r.producer.Attach(rdma)
	entered := make(chan struct{}, 2)
	released := make(chan struct{})
	_, err = provider.Meter("host").Int64ObservableGauge("stuck", api.WithInt64Callback(func(context.Context, api.Int64Observer) error {
		entered <- struct{}{}
		<-released
		return nil
	}))
	testkit.Must(t, err)
	var collecting sync.WaitGroup
	collecting.Go(func() { r.points(t) })
	<-entered
	soon, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := rdma.Shutdown(soon); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Shutdown: %v", err)
	}
	close(released)
	collecting.Wait()
	testkit.Must(t, rdma.Shutdown(t.Context()))
	r.points(t).Want(t, "* -> none")
}

// Without a goroutine, nothing of ours can wake an idle process.
func TestNothingRunsBetweenCollections(t *testing.T) {
	r := cumulative()
	start(t, []reader{r}, instrument.WithRoot(testkit.EveryFile(t)))
	r.points(t).Want(t, "port.up -> 1")
	goleak.VerifyNone(t)
}

func TestImportsStaySmall(t *testing.T) {
	for packages, forbidden := range map[string][]string{
		".":              {"go.opentelemetry.io/otel/sdk", "google.golang.org", "github.com/spf13", "github.com/prometheus", "internal/tools/demo"},
		"../readers/...": {"go.opentelemetry.io"},
	} {
		output, err := exec.Command("go", "list", "-deps", packages).Output()
		testkit.Must(t, err)
		for _, name := range forbidden {
			if strings.Contains(string(output), name) {
				t.Errorf("%s links %s", packages, name)
			}
		}
	}
}
