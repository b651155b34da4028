// Command embed is a service that exports its host's RDMA counters along with its own metrics.
// It exports them even if it ends before its first export interval has passed.
package main

import (
	"context"
	"errors"
	"flag"
	"log"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
)

func main() {
	root := flag.String("root", "/", "a directory that holds sys/ and proc/, or a recording")
	flag.Parse()
	work := func() {
		// The service does its work here.
	}
	if err := run(context.Background(), *root, work); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, root string, work func()) error {
	// The exporter is configured by OTEL_EXPORTER_OTLP_ENDPOINT and the other standard variables.
	exporter, err := otlpmetricgrpc.New(ctx)
	if err != nil {
		return err
	}
	histograms := histogram.NewProducer(exporter.Temporality)
	provider := metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(exporter, metric.WithProducer(histograms))))

	rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithRoot(root))
	if err != nil {
		return err
	}
	histograms.Attach(rdma)

	work()

	// A service often stops because its context has ended, and the last export has to happen all the same.
	ctx = context.WithoutCancel(ctx)
	// ForceFlush waits for an export in flight, which Shutdown would cancel.
	// The library is shut down last, because the provider's last export still needs it.
	return errors.Join(provider.ForceFlush(ctx), provider.Shutdown(ctx), rdma.Shutdown(ctx))
}
