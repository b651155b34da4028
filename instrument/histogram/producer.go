// Package histogram exports otelrdma's histograms. OpenTelemetry has no asynchronous histogram,
// so they need a Producer. That is a type of the SDK, which package instrument does not import.
//
// The SDK's views do not apply to a Producer. Use instrument.WithoutMetrics to leave a histogram out.
package histogram

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/produce"
)

// Producer is a [metric.Producer] for one reader. It is safe for concurrent use.
type Producer struct {
	temporality metric.TemporalitySelector
	attached    atomic.Pointer[attachment]
}

// attachment is the Instrumentation that a Producer serves, with what has been produced of it so far.
type attachment struct {
	rdma     *instrument.Instrumentation
	producer *produce.Producer
}

// NewProducer returns a Producer to give to one reader with [metric.WithProducer]. Pass the Temporality
// method of the reader's exporter; nil means cumulative. It produces nothing until it is attached.
//
// What the kernel counted before [instrument.Start] is never shown as one interval's. A cumulative histogram
// that includes it has a first point that starts at its own time, and a delta histogram leaves it out.
func NewProducer(temporality metric.TemporalitySelector) *Producer {
	return &Producer{temporality: temporality}
}

// Attach makes p serve the histograms of rdma, or none if it is nil.
func (p *Producer) Attach(rdma *instrument.Instrumentation) {
	if rdma == nil {
		p.attached.Store(nil)
		return
	}
	if current := p.attached.Load(); current != nil && current.rdma == rdma {
		return // A new producer would export the deltas again that this one has exported.
	}
	options := produce.Options{Temporality: p.temporality, HistogramsOnly: true}
	p.attached.Store(&attachment{rdma: rdma, producer: produce.New(observe.Of(rdma).Engine(), options)})
}

// Produce returns what the instruments' callback has just read. It reads nothing itself, and never fails.
func (p *Producer) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	attached := p.attached.Load()
	if attached == nil {
		return nil, nil
	}
	return attached.producer.Produce(ctx)
}
