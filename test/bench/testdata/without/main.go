// Command without is examples/embed without the library.
package main

import (
	"context"
	"log"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"
)

func main() {
	exporter, err := otlpmetricgrpc.New(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	log.Print(metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(exporter))).Shutdown(context.Background()))
}
