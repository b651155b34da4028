// Package observe ties the engine to the OpenTelemetry API. Package instrument is its public face.
package observe

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/family/flow"
	"github.com/otelrdma/otelrdma/internal/version"
)

// ErrAlreadyStarted is exported by package instrument.
var ErrAlreadyStarted = errors.New("otelrdma: already started on this MeterProvider; a second start would double every counter")

// Settings are what options set.
type Settings struct {
	collect.Config
	Provider metric.MeterProvider
}

// Registration is an engine whose instruments are registered. Its fields are unexported so that instrument.Instrumentation is opaque.
type Registration struct {
	provider metric.MeterProvider
	engine   *collect.Engine
	flows    flow.Registry
	callback metric.Registration

	stopping sync.Once
	stopped  chan struct{}
	stopErr  error
}

var live struct {
	sync.Mutex
	registrations []*Registration
}

func meterOf(provider metric.MeterProvider) metric.Meter {
	return provider.Meter(version.Scope, metric.WithInstrumentationVersion(version.Version))
}

// Start registers the selected instruments.
func Start(settings Settings) (*Registration, error) {
	r := &Registration{provider: settings.Provider, stopped: make(chan struct{})}
	meter := meterOf(r.provider)
	if !r.reserve(meter) {
		return nil, ErrAlreadyStarted
	}
	var err error
	if r.engine, err = families.NewEngine(settings.Config, r.flows.Family); err == nil {
		if r.callback, err = register(meter, r.engine); err != nil {
			_ = r.engine.Close()
		}
	}
	if err != nil {
		r.unreserve()
		return nil, err
	}
	return r, nil
}

// reserve asks each provider afresh, as the global one hands out another Meter once an SDK has been set.
func (r *Registration) reserve(meter metric.Meter) bool {
	live.Lock()
	defer live.Unlock()
	_, discards := meter.(noop.Meter)
	if !discards && reflect.ValueOf(meter).Comparable() &&
		slices.ContainsFunc(live.registrations, func(other *Registration) bool { return meterOf(other.provider) == meter }) {
		return false
	}
	live.registrations = append(live.registrations, r)
	return true
}

func (r *Registration) unreserve() {
	live.Lock()
	defer live.Unlock()
	live.registrations = slices.DeleteFunc(live.registrations, func(other *Registration) bool { return other == r })
}

// Engine returns the engine.
func (r *Registration) Engine() *collect.Engine { return r.engine }

// Flows returns the registry of flow counters.
func (r *Registration) Flows() *flow.Registry { return &r.flows }

// Shutdown goes on in the background if ctx ends first: unregistering waits for anyone's callback that is running.
func (r *Registration) Shutdown(ctx context.Context) error {
	r.stopping.Do(func() {
		r.flows.Close()
		go func() {
			defer close(r.stopped)
			r.stopErr = errors.Join(r.callback.Unregister(), r.engine.Close())
			r.unreserve()
		}()
	})
	select {
	case <-r.stopped:
	case <-ctx.Done():
	}
	select {
	case <-r.stopped:
		return r.stopErr
	default:
		return ctx.Err()
	}
}
