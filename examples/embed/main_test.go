package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestShortLivedServiceExports(t *testing.T) {
	receiver := testkit.Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", receiver.URL)
	testkit.Must(t, run(t.Context(), testkit.EveryFile(t), func() {}))
	exports := receiver.Exports()
	if len(exports) == 0 {
		t.Fatal("nothing was exported")
	}
	testkit.Points(exports[len(exports)-1].Points).Want(t, "port.io transmit -> 4000", "sdp.poll_hit_usec -> 0.00014")
}

func TestStopDuringAnExportLosesNothing(t *testing.T) {
	receiver, inFlight := testkit.SlowDeltaReceiver(t)
	root := testkit.EveryFile(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	testkit.Must(t, run(ctx, root, func() {
		testkit.Must(t, os.WriteFile(filepath.Join(root, testkit.PortDir("mlx5_0"), "counters/symbol_error"), []byte("7"), 0o600))
		<-inFlight
		stop()
	}))
	testkit.Received(receiver).Want(t, "sum port.symbol_error -> 7")
}
