package observe

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"weak"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/version"
)

// providerState is what all registrations on one MeterProvider share. It outlives them, because the provider's readers
// remember the totals of a registration that has been shut down.
type providerState struct {
	provider metric.MeterProvider

	// tracking guards tracked. It is held during calls of the SDK, so no callback may take it.
	tracking sync.Mutex
	// tracked has the counters for which track has registered a callback.
	tracked map[*collect.Metric]bool

	mu sync.Mutex
	// running has the selection of each registration that has not been shut down.
	running   []*selection
	histories map[readerID]*history
}

// providers lets Start find the state of its provider. The pointers are weak, so that this list keeps no provider
// alive. The provider keeps its state alive through our callbacks.
var providers struct {
	sync.Mutex
	states []weak.Pointer[providerState]
}

func meterOf(provider metric.MeterProvider) metric.Meter {
	return provider.Meter(version.Scope, metric.WithInstrumentationVersion(version.Version))
}

// reserve claims the selected families on a provider, and returns the provider's state.
func reserve(provider metric.MeterProvider, selected *selection) (*providerState, error) {
	providers.Lock()
	defer providers.Unlock()
	states := statesOf(provider)
	if slices.ContainsFunc(states, func(s *providerState) bool { return s.isRunning(selected.overlaps) }) {
		return nil, ErrAlreadyStarted
	}

	var state *providerState
	if len(states) > 0 {
		state = states[0]
	} else {
		state = &providerState{provider: provider, tracked: map[*collect.Metric]bool{}, histories: map[readerID]*history{}}
		providers.states = append(providers.states, weak.Make(state))
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	state.running = append(state.running, selected)
	return state, nil
}

// statesOf returns the states of the providers that lead to the same Meter as this one. There are two if the library
// was started both on the global provider and on the SDK that later took its place. The caller holds the list's lock.
func statesOf(provider metric.MeterProvider) []*providerState {
	providers.states = slices.DeleteFunc(providers.states, func(p weak.Pointer[providerState]) bool { return p.Value() == nil })

	meter := meterOf(provider)
	_, discards := meter.(noop.Meter)
	if discards {
		return nil
	}
	var states []*providerState
	for _, pointer := range providers.states {
		// Each provider is asked afresh, because the global one hands out another Meter once it has an SDK.
		// A provider that wraps the SDK may hand out a new Meter each time.
		state := pointer.Value()
		if state != nil && (areEqual(state.provider, provider) || areEqual(meterOf(state.provider), meter)) {
			states = append(states, state)
		}
	}
	return states
}

// areEqual compares two values of an interface type. It is false where == would panic.
func areEqual[T comparable](a, b T) bool { return reflect.ValueOf(a).Comparable() && a == b }

// unreserve gives up what reserve has claimed.
func (s *providerState) unreserve(selected *selection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = slices.DeleteFunc(s.running, func(other *selection) bool { return other == selected })
}

// isRunning reports whether the selection of any running registration passes the test.
func (s *providerState) isRunning(test func(*selection) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.running, test)
}

func (s *providerState) historyOf(reader readerID) *history {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.histories[reader]
	if h == nil {
		h = &history{number: len(s.histories), counters: make([]counterHistory, len(collect.Catalogue()))}
		s.histories[reader] = h
	}
	return h
}

// track keeps each reader's history of the counters in step with the reader's collections.
//
// A reader that collects between Shutdown and the next Start forgets its totals, and we have to know that. So this takes
// a callback that is never unregistered. It observes nothing. The SDK runs callbacks in the order of their
// registration, so it runs before any that does. A counter gets one only once, however often the library is started.
func (s *providerState) track(meter metric.Meter, in *instruments) error {
	s.tracking.Lock()
	defer s.tracking.Unlock()
	var added []*collect.Metric
	var observables []metric.Observable
	for _, m := range in.counters {
		if !s.tracked[m] {
			added = append(added, m)
			observables = append(observables, in.of(m))
		}
	}
	if len(added) == 0 {
		return nil
	}

	advance := func(_ context.Context, observer metric.Observer) error {
		reader := readerOf(observer)
		if reader == unknownReader {
			return nil // The callback that observes does it; see there.
		}
		h := s.historyOf(reader)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.advance(added)
		return nil
	}
	if _, err := meter.RegisterCallback(advance, observables...); err != nil {
		return err
	}
	for _, m := range added {
		s.tracked[m] = true
	}
	return nil
}
