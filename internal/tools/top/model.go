// Package top turns successive collections into screens of rates.
package top

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

const (
	historyLength = 120
	// errorsLinger is for how many collections an error that rose stays on the screen.
	errorsLinger = 30
)

// sample is a point and how it has moved.
type sample struct {
	snapshot.Point
	rate     float64
	hasRate  bool
	risen    float64 // since top began
	lastRose int     // collections ago
	heldFor  int     // collections
	history  []float64
}

type seriesKey struct {
	name       string
	attributes attribute.Distinct
}

// Model is what has been seen so far.
type Model struct {
	byName map[string]samples
	byKey  map[seriesKey]*sample
	at     time.Time
	step   time.Duration
}

// Update takes a collection made at the given time.
func (m *Model) Update(points []snapshot.Point, at time.Time) {
	if step := at.Sub(m.at); step >= 0 { // a recording that starts over keeps its pace; one that has ended has none
		m.step = step
	}
	previous := m.byKey
	m.at, m.byName, m.byKey = at, map[string]samples{}, map[seriesKey]*sample{}
	for _, p := range points {
		key, s := seriesKey{p.Name, p.Attributes.Equivalent()}, &sample{Point: p, lastRose: errorsLinger}
		if before := previous[key]; before != nil && p.Kind == semconv.Counter && m.step > 0 {
			s.follow(before, m.step)
		}
		m.byKey[key], m.byName[p.Name] = s, append(m.byName[p.Name], s)
	}
}

// follow gives a counter its rate. One that is being held has none, and then that of the whole gap.
func (s *sample) follow(before *sample, step time.Duration) {
	s.risen, s.lastRose, s.history = before.risen, before.lastRose+1, before.history[max(len(before.history)-historyLength, 0):]
	steps := before.heldFor + 1
	if s.Read == before.Read && s.Read != 0 {
		s.heldFor = steps
		return
	}
	rise := max(s.Float-before.Float, 0)
	if !s.IsFloat {
		rise = float64(max(s.Int-before.Int, 0)) // a float64 cannot tell large counters apart
	}
	if s.rate, s.hasRate = rise/float64(steps)/step.Seconds(), true; rise > 0 {
		s.risen, s.lastRose = s.risen+rise, 0
	}
	if s.Name == semconv.PortIO || s.Name == semconv.PortPackets {
		s.history = append(s.history, slices.Repeat([]float64{s.rate}, steps)...)
	}
}

type samples []*sample

func (m *Model) named(names ...string) (found samples) {
	for _, name := range names {
		found = append(found, m.byName[name]...)
	}
	return found
}

func (all samples) where(key attribute.Key, value string) samples {
	return slices.DeleteFunc(slices.Clone(all), func(s *sample) bool { return s.Attribute(key) != value })
}

// like keeps those that agree with other in the keys.
func (all samples) like(other *sample, keys ...attribute.Key) samples {
	for _, key := range keys {
		all = all.where(key, other.Attribute(key))
	}
	return all
}

// distinct keeps the first of those that agree in the keys.
func (all samples) distinct(keys ...attribute.Key) (first samples) {
	seen := map[string]bool{}
	for _, s := range all {
		var identity string
		for _, key := range keys {
			identity += s.Attribute(key) + "\x00"
		}
		if !seen[identity] {
			seen[identity], first = true, append(first, s)
		}
	}
	return first
}

// number is a value that may be unknown, which is not zero.
type number struct {
	value float64
	known bool
}

func (all samples) rate() (sum number) {
	for _, s := range all {
		sum = number{sum.value + s.rate, sum.known || s.hasRate}
	}
	return sum
}

func (all samples) total() (sum number) {
	for _, s := range all {
		sum = number{sum.value + s.Float, true}
	}
	return sum
}
