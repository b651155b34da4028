package main

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The lab tests the ioctl.
func TestFlowIsExported(t *testing.T) {
	receiver := testkit.Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", receiver.URL)
	err := run(t.Context(), func(dst []uint64) error {
		copy(dst, []uint64{2, 8192})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	testkit.Received(receiver).Want(t, "mlx5.flow.packets gradients -> 2", "mlx5.flow.io gradients -> 8192")
}
