package testkit

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/sink"
)

// SlowDeltaReceiver opens a receiver, and sets the environment so that the SDK exports deltas to it often.
// The receiver keeps each export waiting, and loses one that is cancelled meanwhile. The channel gets a value when the
// first has arrived, so that a test can stop a program while an export is in flight.
func SlowDeltaReceiver(t *testing.T) (*sink.Sink, <-chan struct{}) {
	t.Helper()
	receiver := Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", receiver.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta")
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "200")
	inFlight := make(chan struct{}, 1)
	receiver.SetGate(func(ctx context.Context, _ http.Header) error {
		select {
		case inFlight <- struct{}{}:
		default:
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(300 * time.Millisecond):
			return nil
		}
	})
	return receiver, inFlight
}
