package agent

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestLastExportIsFreshAfterAStopDuringARead(t *testing.T) {
	receiver := testkit.Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", receiver.URL)
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "50")
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	ctx, stop := context.WithCancel(t.Context())
	var first sync.Once
	k.Hook(testkit.PortDir("mlx5_0")+"/counters/symbol_error", func() error {
		first.Do(func() {
			k.Put(testkit.PortDir("mlx5_0"), "counters/link_downed 77") // which this read has passed
			stop()
			time.Sleep(300 * time.Millisecond) // for the stop to take effect
		})
		return nil
	})
	config := collect.DefaultConfig()
	config.Kernel, config.ReadTimeout = k, time.Minute
	testkit.Must(t, (&Agent{Config: &config, Log: slog.New(slog.DiscardHandler)}).Run(ctx))
	exports := receiver.Exports()
	if len(exports) == 0 {
		t.Fatal("nothing was exported")
	}
	testkit.Points(exports[len(exports)-1].Points).Want(t, "port.link_downed -> 77", "port.up -> 1")
}
