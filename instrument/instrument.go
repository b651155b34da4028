// Package instrument exports the Linux kernel's RDMA counters through OpenTelemetry's asynchronous instruments.
// It depends on the OpenTelemetry API only. Package semconv lists the metrics.
//
// Every family but flow describes the host, not the process. So let one program on each host collect them,
// and give the others WithFamilies("flow").
//
// Counters are read when the SDK collects, and nothing runs in between. A device that hangs or fails
// costs its own metrics only, and never fails the host application's export.
package instrument

import (
	"context"

	"go.opentelemetry.io/otel"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/version"
)

// ScopeName is the name of the instrumentation scope.
const ScopeName = version.Scope

// Version returns the version of the instrumentation.
func Version() string { return version.Version }

// ErrAlreadyStarted is returned by Start when the same MeterProvider already has a running Instrumentation.
var ErrAlreadyStarted = observe.ErrAlreadyStarted

// Instrumentation is the handle of registered instruments. It is safe for concurrent use.
type Instrumentation struct{ handle }

type handle = observe.Handle

// Start registers the instruments. It fails only on bad options, or with [ErrAlreadyStarted].
// A host without RDMA is normal and quiet; devices and modules that come later are picked up.
func Start(options ...Option) (*Instrumentation, error) {
	settings := observe.Settings{Config: collect.DefaultConfig(), Provider: otel.GetMeterProvider()}
	settings.CountFromZero, settings.OnError = collect.DeltaPreferred(), otel.Handle
	for _, option := range options {
		if option != nil {
			option.apply(&settings)
		}
	}
	registration, err := observe.Start(settings)
	if err != nil {
		return nil, err
	}
	return observe.Bind(new(Instrumentation), registration), nil
}

// Shutdown unregisters the instruments and gives back all descriptors. Shut the MeterProvider down first:
// its last export still needs them. Shutdown may be called again, and returns when ctx ends at the latest.
func (i *Instrumentation) Shutdown(ctx context.Context) error {
	return observe.Of(i).Shutdown(ctx)
}
