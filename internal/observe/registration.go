// Package observe ties the engine to the OpenTelemetry API. Package instrument is its public interface.
//
// In this package a reader is one of the SDK's, which collects for one exporter. A provider may have several, each with
// its own interval and temporality.
package observe

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/family/flow"
)

// ErrAlreadyStarted is exported by package instrument.
var ErrAlreadyStarted = errors.New("otelrdma: already started on this MeterProvider for one of these families; a second start would double its counters")

// Settings are what the options of package instrument set.
type Settings struct {
	collect.Config
	Provider metric.MeterProvider
}

// Registration is an engine whose instruments are registered on a provider.
type Registration struct {
	state    *providerState
	selected *selection
	origin   *origin

	engine      *collect.Engine
	flows       flow.Registry
	instruments *instruments
	callback    metric.Registration

	stopping sync.Once
	// stopped is closed once stopErr is set.
	stopped chan struct{}
	stopErr error
}

// Start registers the selected instruments.
func Start(settings Settings) (*Registration, error) {
	// Bad options are refused first, because a selection cannot be made from them.
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	selected := selectionOf(new(families.WithCheckInputs(settings.Config)))
	state, err := reserve(settings.Provider, selected)
	if err != nil {
		return nil, err
	}
	r := &Registration{
		state:    state,
		selected: selected,
		origin:   &origin{root: filepath.Clean(cmp.Or(settings.Root, "/"))},
		stopped:  make(chan struct{}),
	}
	r.engine, err = families.NewEngine(settings.Config, r.flows.Family)
	if err != nil {
		state.unreserve(selected)
		return nil, err
	}
	if err := r.register(meterOf(settings.Provider)); err != nil {
		state.unreserve(selected)
		return nil, errors.Join(err, r.engine.Close())
	}
	return r, nil
}

func (r *Registration) register(meter metric.Meter) error {
	r.instruments = newInstruments(meter, r.engine.Env())
	if err := r.state.track(meter, r.instruments); err != nil {
		return err
	}
	var err error
	r.callback, err = meter.RegisterCallback(r.observe, r.instruments.all...)
	return err
}

// Engine returns the engine.
func (r *Registration) Engine() *collect.Engine { return r.engine }

// Flows returns the registry of flow counters.
func (r *Registration) Flows() *flow.Registry { return &r.flows }

// Shutdown unregisters the callback and closes the engine. The SDK makes that wait for any callback that is running,
// even somebody else's. So the work is done in the background, where it goes on if ctx ends first.
func (r *Registration) Shutdown(ctx context.Context) error {
	r.stopping.Do(func() {
		r.flows.Close()
		go func() {
			defer close(r.stopped)
			r.stopErr = errors.Join(r.callback.Unregister(), r.engine.Close())
			r.state.unreserve(r.selected)
		}()
	})
	select {
	case <-r.stopped:
	case <-ctx.Done():
	}
	// If both have happened, the result counts.
	select {
	case <-r.stopped:
		return r.stopErr
	default:
		return ctx.Err()
	}
}
