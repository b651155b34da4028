package observe

import (
	"context"
	"testing"

	api "go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// wrappedObserver has a pointer of its own before the Observer that it wraps.
type wrappedObserver struct {
	name *string
	api.Observer
}

// If this fails after an upgrade of the SDK, identify.go and providerState.track have to follow the SDK.
func TestReadersAreToldApart(t *testing.T) {
	readers := []*metric.ManualReader{metric.NewManualReader(), metric.NewManualReader()}
	meter := metric.NewMeterProvider(metric.WithReader(readers[0]), metric.WithReader(readers[1])).Meter("test")
	counter, err := meter.Int64ObservableCounter("counter")
	testkit.Must(t, err)

	const callbacks = 8
	var seen []readerID
	for position := range callbacks {
		_, err := meter.RegisterCallback(func(_ context.Context, observer api.Observer) error {
			if len(seen)%callbacks != position {
				t.Error("callbacks do not run in the order of their registration")
			}
			if position%2 == 1 {
				observer = &wrappedObserver{new(string), observer}
			}
			seen = append(seen, readerOf(observer))
			return nil
		}, counter)
		testkit.Must(t, err)
	}
	identify := func(reader *metric.ManualReader) readerID {
		seen = nil
		testkit.Must(t, reader.Collect(t.Context(), new(metricdata.ResourceMetrics)))
		for _, id := range seen {
			if id == unknownReader || id != seen[0] {
				t.Fatalf("the callbacks of one collection took its reader for %v", seen)
			}
		}
		return seen[0]
	}

	first := identify(readers[0])
	if identify(readers[1]) == first {
		t.Error("two readers are taken for one")
	}
	if identify(readers[0]) != first {
		t.Error("a reader is not recognised in its next collection")
	}
}

func TestOtherObserversAreUnknown(t *testing.T) {
	loop := new(wrappedObserver)
	loop.Observer = loop
	for _, observer := range []api.Observer{nil, noop.Observer{}, wrappedObserver{name: new(string)}, loop} {
		if id := readerOf(observer); id != unknownReader {
			t.Errorf("a %T is taken for reader %#x", observer, id)
		}
	}
}
