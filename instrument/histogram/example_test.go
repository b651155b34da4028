package histogram_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
)

// The Producer has to exist before the reader, and the reader before the instrumentation, so it is attached last.
func Example() {
	ctx := context.Background()
	producer := histogram.NewProducer(nil) // With a periodic reader, pass exporter.Temporality.
	reader := metric.NewManualReader(metric.WithProducer(producer))
	provider := metric.NewMeterProvider(metric.WithReader(reader))

	// Leave out WithRoot to read the host that the program runs on.
	rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithRoot("testdata"))
	if err != nil {
		log.Fatal(err)
	}
	defer rdma.Shutdown(ctx)
	defer provider.Shutdown(ctx) // This runs first, because its last export still needs the instruments.
	producer.Attach(rdma)

	var data metricdata.ResourceMetrics
	if err := reader.Collect(ctx, &data); err != nil {
		log.Print(err)
	}
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			if h, ok := m.Data.(metricdata.Histogram[float64]); ok {
				fmt.Println(m.Name, "has", h.DataPoints[0].Count, "samples")
			}
		}
	}
	// Output: rdma.sdp.send_size has 900 samples
}
