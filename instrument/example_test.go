package instrument_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/semconv"
)

func ExampleStart() {
	// A service gives the provider its own reader and exporter.
	provider := metric.NewMeterProvider()

	rdma, err := instrument.Start(instrument.WithMeterProvider(provider))
	if err != nil {
		log.Fatal(err)
	}
	// Deferred calls run from the last to the first. ForceFlush waits for an export in flight, which the provider's
	// Shutdown would cancel. The library is shut down last, because the provider's last export still needs it.
	defer rdma.Shutdown(context.Background())
	defer provider.Shutdown(context.Background())
	defer provider.ForceFlush(context.Background())

	// The service does its work here.
}

// A flow that begins and ends between two collections is exported all the same.
func ExampleInstrumentation_RegisterFlow() {
	ctx := context.Background()
	reader := metric.NewManualReader()
	provider := metric.NewMeterProvider(metric.WithReader(reader))
	rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithFamilies("flow"))
	if err != nil {
		log.Fatal(err)
	}

	// A real program passes mlx5.FlowReader, or a function that calls ibv_read_counters.
	var packets atomic.Uint64
	flow, err := rdma.RegisterFlow("gradients", []instrument.Slot{instrument.SlotPackets}, func(dst []uint64) error {
		dst[0] = packets.Load()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	packets.Add(5000)
	if err := flow.Unregister(ctx); err != nil {
		log.Fatal(err)
	}
	// Now the program may destroy its counters.

	printFlowPackets(reader)
	if err := rdma.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: gradients: 5000 packets
}

// With a delta exporter, counters have to count from zero. Otherwise the first interval would get all that they
// had counted before.
func ExampleWithCountFromZero() {
	reader := metric.NewManualReader(metric.WithTemporalitySelector(metric.DeltaTemporalitySelector))
	provider := metric.NewMeterProvider(metric.WithReader(reader))
	rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithFamilies("flow"), instrument.WithCountFromZero())
	if err != nil {
		log.Fatal(err)
	}

	// This counter has been running for a while, as those of the kernel have.
	var packets atomic.Uint64
	packets.Store(1_000_000)
	_, err = rdma.RegisterFlow("gradients", []instrument.Slot{instrument.SlotPackets}, func(dst []uint64) error {
		dst[0] = packets.Load()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}

	packets.Add(30)
	printFlowPackets(reader)
	packets.Add(12)
	printFlowPackets(reader)
	if err := rdma.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// gradients: 30 packets
	// gradients: 12 packets
}

// printFlowPackets collects once, and stands in for an exporter.
func printFlowPackets(reader metric.Reader) {
	var data metricdata.ResourceMetrics
	if err := reader.Collect(context.Background(), &data); err != nil {
		log.Fatal(err)
	}
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			sum, isSum := m.Data.(metricdata.Sum[int64])
			if !isSum || m.Name != semconv.FlowPackets {
				continue
			}
			for _, point := range sum.DataPoints {
				name, _ := point.Attributes.Value(semconv.FlowNameKey)
				fmt.Printf("%s: %d packets\n", name.AsString(), point.Value)
			}
		}
	}
}
