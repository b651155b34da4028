package flow

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

var (
	errAllOnes  = errors.New("a slot reads all ones, which is no count")
	errNoReturn = errors.New("the function did not return")
)

// Flow is one registered counters object.
type Flow struct {
	registry *Registry
	account  *account
	name     string
	// kinds says which metric each slot feeds.
	kinds  []int
	fill   func([]uint64) error
	source *collect.Source

	// ended is set by the first call of Unregister. From then on no collection reads the flow.
	ended atomic.Bool

	// turn is full while fill runs, and guards the fields below. It is not a mutex because waiting for it can time out.
	turn chan struct{}
	// values is the buffer for fill, and last is the previous reading.
	values, last []uint64
	// needsBaseline says that the flow is to count from zero, and that no reading has told yet where that is.
	needsBaseline bool
	// failing says that the last read of a collection failed, which the engine has reported.
	failing bool
	// released says that fill will not run again.
	released bool
}

func newFlow(registry *Registry, name string, slots []string, fill func([]uint64) error) *Flow {
	f := &Flow{
		registry: registry,
		name:     name,
		fill:     fill,
		turn:     make(chan struct{}, 1),
		values:   make([]uint64, len(slots)),
		last:     make([]uint64, len(slots)),
	}
	for _, metric := range slots {
		f.kinds = append(f.kinds, kindOf(collect.Named(metric)))
	}
	f.source = &collect.Source{Key: name, Family: semconv.FamilyFlow, Read: f.collect}
	// A program can have thousands of flows, and the host's own counters must not wait for them.
	f.source.Schedule.Rank = schedule.Second
	return f
}

// holdsName reports whether another flow may not have this one's name. A flow keeps it while a read is stuck.
func (f *Flow) holdsName() bool {
	return !f.ended.Load() || len(f.turn) > 0
}

func (f *Flow) subject() string { return fmt.Sprintf("flow %q", f.name) }

// awaitTurn waits until no read is running. It succeeds if none is, even when ctx has ended.
func (f *Flow) awaitTurn(ctx context.Context) error {
	select {
	case f.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case f.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *Flow) endTurn() { <-f.turn }

// read calls the program's function, and returns what the flow has counted since the previous reading.
func (f *Flow) read() (gained amounts, err error) {
	clear(f.values)
	if err := f.fill(f.values); err != nil {
		return gained, fault.Wrap(f.subject(), err)
	}
	// A device that has failed answers with all ones.
	if slices.Contains(f.values, math.MaxUint64) {
		return gained, &fault.Error{Kind: fault.ErrMalformed, Subject: f.subject(), Cause: errAllOnes}
	}
	if f.needsBaseline {
		f.needsBaseline = false
		copy(f.last, f.values)
	}
	for slot, value := range f.values {
		// A slot has 64 bits and does not wrap, so a fall is a reset. It is believed at once, because the flow may
		// end before another reading could confirm it. A fall by a tenth or less is more likely a wrong reading.
		if value < f.last[slot] {
			if f.last[slot]-value <= f.last[slot]/10 {
				continue
			}
			f.last[slot] = 0
		}
		// No reader ever takes a metric that is not selected, so its counts would always look undelivered.
		kind := f.kinds[slot]
		if f.registry.env.Wants(metrics[kind]) {
			gained[kind] += value - f.last[slot]
		}
		f.last[slot] = value
	}
	return gained, nil
}

// collect is the Read function of the flow's source.
func (f *Flow) collect(out *collect.Output) error {
	f.turn <- struct{}{}
	defer f.endTurn()
	if f.ended.Load() {
		return errNoFlows
	}
	// This stays set if the function panics.
	f.failing = true
	gained, err := f.read()
	if err != nil {
		// The engine passes over what is absent in silence, but the program has said that this flow exists.
		if fault.IsAbsent(err) {
			out.Note(err)
		}
		return err
	}
	f.failing = false

	total := f.registry.credit(f, gained)
	labels := out.Labels().Text(semconv.FlowNameKey, f.name)
	for kind, m := range metrics {
		if slices.Contains(f.kinds, kind) {
			out.Count(m, labels, series.Reading{Value: total[kind] & math.MaxInt64, Rule: series.Clearable})
		}
	}
	return nil
}

// inBackground runs work, which calls the program's function, in a goroutine, because that function may hang, panic or
// end its goroutine. The caller must have the turn. It is given up when work has ended, and then the result is sent.
func (f *Flow) inBackground(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() {
		var err error = fault.Wrap(f.subject(), errNoReturn)
		defer func() {
			if reason := recover(); reason != nil {
				err = fault.Wrap(f.subject(), fmt.Errorf("panic: %v", reason))
			}
			f.endTurn()
			result <- err
		}()
		err = work()
	}()
	return result
}

// takeBaseline makes the flow count from now. If that were left to the first collection, all that happens before it
// would be lost. The caller must have the turn.
func (f *Flow) takeBaseline() {
	ctx, cancel := context.WithTimeout(context.Background(), f.registry.env.ReadTimeout)
	defer cancel()
	// If this read fails, the first good one is the baseline, and the first collection reports a failure that lasts.
	f.needsBaseline = true
	done := f.inBackground(func() error {
		_, err := f.read()
		if errors.Is(err, syscall.EINVAL) {
			// The counters are not attached to a flow yet, and will start at zero (drivers/infiniband/core/uverbs_std_types_counters.c).
			f.needsBaseline = false
		}
		return err
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Unregister ends the flow and takes its last reading. After it has returned nil, the flow's function is not running
// and will not run again.
func (f *Flow) Unregister(ctx context.Context) error {
	lossErr := f.registry.end(f)
	f.registry.report(lossErr)
	if err := f.awaitTurn(ctx); err != nil {
		return err
	}
	// A read that we cannot wait for would only keep the program from destroying its counters.
	if f.released || ctx.Err() != nil || !f.registry.exports() {
		f.release()
		f.endTurn()
		return nil
	}

	alreadyReported := f.failing
	done := f.inBackground(func() error {
		// The flow is released before the turn is given up, so that another call of Unregister does not read again.
		defer f.release()
		gained, err := f.read()
		f.registry.credit(f, gained)
		return err
	})
	select {
	case err := <-done:
		if !alreadyReported {
			f.registry.report(err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *Flow) release() {
	f.released = true
	f.registry.release(f)
}
