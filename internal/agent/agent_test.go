package agent

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

var discard = slog.New(slog.DiscardHandler)

// configFor reads k, with a deadline that a busy machine does not meet.
func configFor(k *testkit.Kernel) collect.Config {
	config := collect.DefaultConfig()
	config.Kernel = k
	config.ReadTimeout = time.Minute
	return config
}

// oneDevice is a host whose mlx5_0 has sent 4000 bytes.
func oneDevice() *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	return k
}

var symbolErrors = testkit.PortDir("mlx5_0") + "/counters/symbol_error"

func TestAStopDuringAReadLosesNothing(t *testing.T) {
	for _, temporality := range []string{"cumulative", "delta"} {
		t.Run(temporality, func(t *testing.T) {
			receiver := testkit.Receiver(t)
			t.Setenv(otlpMetricsPrefix+"ENDPOINT", receiver.URL)
			t.Setenv(temporalityVariable, temporality)
			k := oneDevice()
			ctx, stop := context.WithCancel(t.Context())
			var first sync.Once
			k.Hook(symbolErrors, func() error {
				first.Do(func() {
					k.Put(testkit.PortDir("mlx5_0"), "counters/link_downed 77") // This read has passed that file.
					stop()
					time.Sleep(300 * time.Millisecond) // This lets the stop take effect.
				})
				return nil
			})
			config := configFor(k)
			testkit.Must(t, (&Agent{Config: &config, Log: discard}).Run(ctx))
			testkit.Points(testkit.ExportAt(t, receiver, 0).Points).Want(t, "port.link_downed -> 0", "port.up -> 1")
			testkit.Points(testkit.ExportAt(t, receiver, 1).Points).Want(t, "port.link_downed -> 77", "port.up -> 1")
		})
	}
}

func TestOnceExportsAndThenFailsIfSomethingWasCutOff(t *testing.T) {
	receiver := testkit.Receiver(t)
	t.Setenv(otlpMetricsPrefix+"ENDPOINT", receiver.URL)
	k := oneDevice()
	k.AddMLX5("mlx5_1")
	k.Hang(t, symbolErrors)
	config := configFor(k)
	config.ReadTimeout = time.Second
	err := (&Agent{Config: &config, Once: true, Log: discard}).Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "cut off port mlx5_0") {
		t.Errorf("got %v", err)
	}
	testkit.Received(receiver).Want(t, "port.io mlx5_1 transmit -> 4000", "reader.up port mlx5_0 -> 0")
}
