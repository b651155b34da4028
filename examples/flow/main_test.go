package main

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// These tests pass a function in place of the ioctl, which the lab tests.

func TestFlowIsExported(t *testing.T) {
	receiver := testkit.Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", receiver.URL)
	read := func(dst []uint64) error {
		copy(dst, []uint64{2, 8192})
		return nil
	}
	testkit.Must(t, run(t.Context(), read, func() {}))
	testkit.Received(receiver).Want(t, "mlx5.flow.packets gradients -> 2", "mlx5.flow.io gradients -> 8192")
}

func TestStopDuringAnExportLosesNothing(t *testing.T) {
	receiver, inFlight := testkit.SlowDeltaReceiver(t)
	var packets atomic.Uint64
	read := func(dst []uint64) error {
		dst[0] = packets.Load()
		return nil
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	testkit.Must(t, run(ctx, read, func() {
		packets.Add(1000)
		<-inFlight
		packets.Add(5000)
		stop()
	}))
	testkit.Received(receiver).Want(t, "sum mlx5.flow.packets -> 6000")
}
