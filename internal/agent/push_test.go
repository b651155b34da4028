package agent

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func newEngine(t *testing.T, config collect.Config) *collect.Engine {
	engine, err := families.NewEngine(config)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// pushTo returns a pusher that the test drives by hand. It does not retry.
func pushTo(t *testing.T, receiver *sink.Sink, config collect.Config) *pusher {
	t.Setenv(otlpMetricsPrefix+"ENDPOINT", receiver.URL)
	exporter, err := newOTLPExporter(false, func(message string) { t.Error(message) })
	testkit.Must(t, err)
	t.Cleanup(func() { _ = exporter.Shutdown(context.Background()) })
	p := newPusher(newEngine(t, config), resource.Empty(), exporter, "the test", discard)
	t.Cleanup(func() { _ = p.exportLast(context.Background(), 0) })
	return p
}

// exportsOf returns a function that makes one export and returns it as it arrived.
func exportsOf(t *testing.T, config collect.Config) func() sink.Export {
	receiver := testkit.Receiver(t)
	p := pushTo(t, receiver, config)
	return func() sink.Export {
		t.Helper()
		index := len(receiver.Exports())
		testkit.Must(t, p.export(t.Context()))
		return testkit.ExportAt(t, receiver, index)
	}
}

func TestStartTimes(t *testing.T) { testkit.CheckStartTimes(t, exportsOf) }

// An agent that starts with its host often makes its first export before the network is up.
func TestTheFirstPointToArriveStartsAtItsOwnTime(t *testing.T) {
	for protocol, overHTTP := range map[string]bool{protocolGRPC: false, protocolHTTP: true} {
		t.Setenv(otlpMetricsPrefix+"PROTOCOL", protocol)
		receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP})
		p := pushTo(t, receiver, configFor(oneDevice()))
		for _, refusal := range []error{syscall.ENETDOWN, syscall.ENETDOWN, nil, nil, syscall.ENETDOWN, nil} {
			receiver.SetGate(func(context.Context, http.Header) error { return refusal })
			if err := p.export(t.Context()); (err == nil) != (refusal == nil) {
				t.Fatalf("%s: got %v, want %v", protocol, err, refusal)
			}
		}
		first := testkit.TimesOf(t, receiver.Exports()[0], "port.io transmit")
		for i, export := range receiver.Exports() {
			if times := testkit.TimesOf(t, export, "port.io transmit"); times.Start != first.End {
				t.Errorf("%s: export %d starts at %d, and the first was made at %d", protocol, i, times.Start, first.End)
			}
		}
	}
}

// On the connection that failed, gRPC would refuse the export until its back-off had passed.
func TestTheFirstExportAfterAnOutageConnects(t *testing.T) {
	receiver := testkit.Receiver(t)
	p := pushTo(t, receiver, configFor(oneDevice()))
	testkit.Must(t, p.export(t.Context()))
	receiver.Stop()
	for range 3 {
		if p.export(t.Context()) == nil {
			t.Fatal("an export to a closed port worked")
		}
	}
	receiver = testkit.Receiver(t, sink.Options{Address: strings.TrimPrefix(receiver.URL, "http://")})
	testkit.Must(t, p.export(t.Context()))
	testkit.Received(receiver).Want(t, "port.io transmit -> 4000")
}

func TestTheTimeoutOfARequestHolds(t *testing.T) {
	for protocol, overHTTP := range map[string]bool{protocolGRPC: false, protocolHTTP: true} {
		t.Setenv(otlpMetricsPrefix+"PROTOCOL", protocol)
		t.Setenv(otlpMetricsPrefix+"TIMEOUT", "50")
		t.Setenv(timeoutVariable, "0")
		receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP})
		receiver.SetGate(func(ctx context.Context, _ http.Header) error {
			<-ctx.Done()
			return ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := pushTo(t, receiver, configFor(oneDevice())).export(ctx)
		if err == nil || ctx.Err() != nil {
			t.Errorf("%s: got %v, and the test's own limit says %v", protocol, err, ctx.Err())
		}
		cancel()
	}
}

// slowExporter takes a fixed time for each batch, and notes when each began.
type slowExporter struct {
	takes time.Duration
	began chan time.Time
}

func (slowExporter) Temporality(metric.InstrumentKind) metricdata.Temporality {
	return metricdata.CumulativeTemporality
}
func (slowExporter) Aggregation(metric.InstrumentKind) metric.Aggregation {
	return metric.AggregationDefault{}
}
func (slowExporter) ForceFlush(context.Context) error { return nil }
func (slowExporter) Shutdown(context.Context) error   { return nil }

func (e slowExporter) Export(ctx context.Context, _ *metricdata.ResourceMetrics) error {
	e.began <- time.Now()
	select {
	case <-time.After(e.takes):
		return nil
	case <-ctx.Done():
		return errors.New("cut short")
	}
}

func TestWhenExportsBeginAndHowLongAStopTakes(t *testing.T) {
	// The interval is a minute, the read timeout is 2 s, and the stop comes after 61 s.
	for takes, want := range map[time.Duration]string{
		0:               "0s 1m0s 1m1s, ended at 1m1s",
		9 * time.Second: "0s 1m0s 1m9s, ended at 1m18s",
		time.Hour:       "0s 1m0s 1m13s, ended at 1m25s",
	} {
		synctest.Test(t, func(t *testing.T) {
			config := configFor(oneDevice())
			config.ReadTimeout = 2 * time.Second
			exporter := slowExporter{takes: takes, began: make(chan time.Time, 10)}
			ctx, stop := context.WithCancel(t.Context())
			time.AfterFunc(61*time.Second, stop)
			start := time.Now()
			newPusher(newEngine(t, config), resource.Empty(), exporter, "the test", discard).run(ctx)

			close(exporter.began)
			var began []string
			for at := range exporter.began {
				began = append(began, at.Sub(start).String())
			}
			if got := strings.Join(began, " ") + ", ended at " + time.Since(start).String(); got != want {
				t.Errorf("exports that take %v: %s, want %s", takes, got, want)
			}
		})
	}
}

func TestFirstPointsOfABatchThatFailedAreMarkedAgain(t *testing.T) {
	t.Setenv(batchSizeVariable, "1")
	config := configFor(oneDevice())
	config.Metrics.Include = []string{semconv.PortIO}
	receiver := testkit.Receiver(t)
	p := pushTo(t, receiver, config)
	var requests atomic.Int32
	receiver.SetGate(func(context.Context, http.Header) error {
		if requests.Add(1) == 1 {
			return syscall.ENETDOWN
		}
		return nil
	})
	if err := p.export(t.Context()); err == nil {
		t.Fatal("the first export has not failed")
	}
	testkit.Must(t, p.export(t.Context()))
	// The first request of the second export has the series whose request failed.
	second := testkit.ExportAt(t, receiver, 1)
	if times := testkit.TimesOf(t, second, "port.io"); times.Start != times.End {
		t.Errorf("its first point runs from %d to %d", times.Start, times.End)
	}
}

func TestOnceWaitsForAllBatches(t *testing.T) {
	t.Setenv(batchSizeVariable, "1")
	synctest.Test(t, func(t *testing.T) {
		config := configFor(oneDevice())
		config.ReadTimeout = 2 * time.Second
		engine := newEngine(t, config)
		exporter := slowExporter{takes: 9 * time.Second, began: make(chan time.Time, 100)}
		testkit.Must(t, exportOnce(t.Context(), engine, []*pusher{newPusher(engine, resource.Empty(), exporter, "the test", discard)}))
		if len(exporter.began) < 10 {
			t.Errorf("only %d batches were sent", len(exporter.began))
		}
	})
}
