package main

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestShortLivedServiceExports(t *testing.T) {
	receiver := testkit.Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", receiver.URL)
	if err := run(t.Context(), testkit.EveryFile(t)); err != nil {
		t.Fatal(err)
	}
	testkit.Received(receiver).Want(t, "port.io transmit -> 4000", "sdp.poll_hit_usec -> 0.00014")
}
