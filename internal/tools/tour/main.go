// Command tour is what "make demo" runs. The real instruments export over OTLP/gRPC to a receiver on loopback, and one
// screen shows what arrives. On a host without RDMA it reads the built-in recording of package demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

func main() {
	// The user's settings are meant for their own Collector, and must not redirect or change this export.
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	if err := run(os.Stdout, "/"); err != nil {
		log.Fatal(err)
	}
}

func hasRDMA(ctx context.Context, config collect.Config) bool {
	engine, err := families.NewEngine(config)
	if err != nil {
		return false
	}
	defer engine.Close()
	return len(snapshot.Take(ctx, engine)) > 0
}

func run(out io.Writer, root string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 12*time.Second)
	defer cancel()
	config := collect.DefaultConfig()
	config.Root = root
	config.PerCPU = true
	live := hasRDMA(ctx, config)
	if live {
		fmt.Fprintln(out, "Source: this host, live.")
	} else {
		if err := demo.Use(&config); err != nil {
			return err
		}
		fmt.Fprintf(out, "Source: the built-in recording, as this host has no RDMA. It was\n%s.\n", strings.Replace(demo.Provenance, "; ", ";\n", 1))
	}

	receiver, err := sink.Start(sink.Options{})
	if err != nil {
		return err
	}
	defer receiver.Stop()
	exporter, err := otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL(receiver.URL))
	if err != nil {
		return err
	}
	producer := histogram.NewProducer(exporter.Temporality)
	provider := metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(exporter, metric.WithProducer(producer))))
	registration, err := observe.Start(observe.Settings{Config: config, Provider: provider})
	if err != nil {
		return err
	}
	rdma := observe.Bind(new(instrument.Instrumentation), registration)
	producer.Attach(rdma)
	if !live {
		// A recording cannot hold flow counters, which belong to a process, so this one is made up.
		var packets uint64
		_, err = rdma.RegisterFlow("made-up", []instrument.Slot{instrument.SlotBytes}, func(dst []uint64) error {
			packets += 250_000
			dst[0] = packets * 4096
			return nil
		})
	}

	// The flush is the first export and the shutdown the second, so that the screen can show how much each counter rose.
	err = errors.Join(err, provider.ForceFlush(ctx))
	time.Sleep(time.Second)
	err = errors.Join(err, provider.Shutdown(ctx), rdma.Shutdown(ctx))
	if err != nil {
		return err
	}
	exports := receiver.Exports()
	if len(exports) != 2 {
		return fmt.Errorf("%d exports arrived, not 2", len(exports))
	}
	fmt.Fprintf(out, "Two exports reached %s over OTLP/gRPC. Some of their %d series:\n", strings.TrimPrefix(receiver.URL, "http://"), len(exports[1].Points))
	return printScreen(out, exports[0].Points, exports[1].Points)
}
