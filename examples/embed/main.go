// Command embed is a service that exports its host's RDMA counters along with its own metrics.
// It lives for less than an export interval, and still exports.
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
	if err := run(context.Background(), *root); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, root string) error {
	exporter, err := otlpmetricgrpc.New(ctx) // set up by OTEL_EXPORTER_OTLP_ENDPOINT and its kin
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

	// The service does its work here.

	// The provider goes first: its last export still needs the instruments.
	return errors.Join(provider.Shutdown(ctx), rdma.Shutdown(ctx))
}
