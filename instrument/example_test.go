package instrument_test

import (
	"context"
	"log"

	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
)

func ExampleStart() {
	ctx := context.Background()
	provider := metric.NewMeterProvider() // with the service's own reader and exporter

	rdma, err := instrument.Start(instrument.WithMeterProvider(provider))
	if err != nil {
		log.Fatal(err)
	}
	defer rdma.Shutdown(ctx)
	defer provider.Shutdown(ctx) // runs first: its last export still needs the instruments
}
