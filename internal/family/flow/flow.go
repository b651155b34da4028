// Package flow maps the flow counters that the embedding program registers.
package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// Registry holds the flows. Its zero value is ready.
type Registry struct {
	env    *collect.Env
	wanted bool

	mu     sync.Mutex
	flows  []*Flow
	serial uint64
	closed bool
}

var errNoFlows = fault.Absent("flow counters", "none is registered", "only a program that embeds the library can export its own")

// Family is the collect.Family.
func (r *Registry) Family(env *collect.Env) []*collect.Source {
	if r.env, r.wanted = env, env.WantsFamily(semconv.FamilyFlow); !r.wanted {
		return nil
	}
	return []*collect.Source{{Key: "flow", Family: semconv.FamilyFlow, Read: r.list}}
}

func (r *Registry) list(out *collect.Output) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetEnded()
	for _, f := range r.flows {
		if !f.ended.Load() {
			out.Child(f.source)
		}
	}
	return errNoFlows // its children say whether there is anything
}

// forgetEnded keeps the name of a flow whose last read is still stuck.
func (r *Registry) forgetEnded() {
	r.flows = slices.DeleteFunc(r.flows, func(f *Flow) bool { return f.ended.Load() && len(f.reading) == 0 })
}

// Close refuses further flows.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// Flow is one registered counters object.
type Flow struct {
	name    string
	slots   []*collect.Metric
	fill    func([]uint64) error
	source  *collect.Source
	ended   atomic.Bool
	reading chan struct{} // full while fill runs; it guards the fields below

	values   []uint64
	baseline []uint64
	born     bool
}

// Register adds a flow whose slots feed the named metrics.
func (r *Registry) Register(name string, slots []string, fill func([]uint64) error) (*Flow, error) {
	f := &Flow{name: name, fill: fill, reading: make(chan struct{}, 1), values: make([]uint64, len(slots)), baseline: make([]uint64, len(slots))}
	for _, metric := range slots {
		f.slots = append(f.slots, collect.Named(metric))
	}
	f.reading <- struct{}{} // no collection before the baseline
	if err := r.add(f); err != nil {
		return nil, err
	}
	if !r.wanted || !r.env.CountFromZero {
		<-f.reading
		return f, nil
	}
	// Otherwise all that happens before the next collection would be lost, which may be all of a short flow.
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			_ = recover() // the first collection will meet it again, and report it
			<-f.reading
		}()
		if f.fill(f.values) == nil { // it fails while no flow is attached, and then starts at zero
			copy(f.baseline, f.values)
		}
		f.born = true
	}()
	ctx, cancel := context.WithTimeout(context.Background(), r.env.ReadTimeout)
	defer cancel()
	select {
	case <-done:
	case <-ctx.Done():
	}
	return f, nil
}

func (r *Registry) add(f *Flow) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetEnded()
	switch {
	case r.closed:
		return errors.New("the instrumentation has been shut down")
	case slices.ContainsFunc(r.flows, func(other *Flow) bool { return other.name == f.name }):
		return errors.New("the name is in use")
	}
	r.serial++
	f.source = &collect.Source{Key: f.name, Identity: series.Identity{Object: r.serial}, Family: semconv.FamilyFlow, Read: f.read}
	r.flows = append(r.flows, f)
	return nil
}

func (f *Flow) read(out *collect.Output) error {
	f.reading <- struct{}{}
	defer func() { <-f.reading }()
	if f.ended.Load() {
		return errNoFlows
	}
	clear(f.values)
	if err := f.fill(f.values); err != nil {
		failure := fault.Wrap(fmt.Sprintf("flow %q", f.name), err)
		if fault.IsAbsent(failure) {
			out.Note(failure)
		}
		return failure
	}
	labels := out.Labels().Text(semconv.FlowNameKey, f.name)
	for slot, value := range f.values {
		if value < f.baseline[slot] {
			f.baseline[slot] = 0
		}
		out.Count(f.slots[slot], labels, series.Reading{Value: value - f.baseline[slot], Rule: series.Clearable, Part: series.Part{Number: slot}, Origin: map[bool]series.Origin{true: series.Zero}[f.born]})
	}
	f.born = false
	return nil
}

// Unregister ends the flow, and waits for a read in flight.
func (f *Flow) Unregister(ctx context.Context) error {
	f.ended.Store(true)
	select {
	case f.reading <- struct{}{}: // an ended context must not hide that nothing is in flight
	default:
		select {
		case f.reading <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	<-f.reading
	return nil
}
