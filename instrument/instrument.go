// Package instrument exports the Linux kernel's RDMA counters through OpenTelemetry's asynchronous instruments.
// It depends on the OpenTelemetry API only. Package semconv lists the metrics.
//
// The metrics come in families, such as port and rds. Every family but flow describes the host, not the process.
// So let one program on each host collect them, and give the others WithFamilies("flow").
//
// Counters are read when the SDK collects, and nothing runs in between, except with [WithPeaks]. If a device hangs or
// fails, only its own metrics are affected, and the host application's export still succeeds.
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

// ErrAlreadyStarted is returned by Start when the same MeterProvider already has a running Instrumentation
// that selects one of the same families. The SDK would add up the values of both.
var ErrAlreadyStarted = observe.ErrAlreadyStarted

// Instrumentation is the handle of registered instruments. It is safe for concurrent use.
//
//nolint:unused // Package observe uses it.
type Instrumentation struct{ handle }

// handle lets package observe reach the registration, without an exported field or method.
type handle = observe.Handle //nolint:unused // See above.

// Start registers the instruments. It fails only on bad options, or with [ErrAlreadyStarted].
// A host without RDMA is not an error, and devices and modules that come later are picked up.
//
// Several Instrumentations can share a MeterProvider if no family is selected by two of them.
func Start(options ...Option) (*Instrumentation, error) {
	settings := observe.Settings{Config: collect.DefaultConfig(), Provider: otel.GetMeterProvider()}
	settings.CountFromZero = collect.DeltaPreferred()
	settings.OnError = otel.Handle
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

// Shutdown stops observing and closes all descriptors. It may be called again, and returns when ctx ends at the latest.
//
// Whatever has not been collected by then is lost. So at the end of a program, call the MeterProvider's ForceFlush and
// Shutdown first, as the example of [Start] does.
//
// The library may be started again on the same MeterProvider. No delta is then negative.
func (i *Instrumentation) Shutdown(ctx context.Context) error {
	return observe.Of(i).Shutdown(ctx)
}
