// Package starttime chooses the start time of cumulative points. The agent and the Collector receiver share it,
// so it uses neither the SDK nor the Collector's types.
//
// A cumulative point says that its whole value was counted between its start time and its own time. That is not true
// of a total which the kernel has kept since some unknown time, and a consumer that believed it would show all the
// traffic since boot in one interval. OTLP marks such a total by a first point that starts at its own time.
// The later points keep that start time.
package starttime

import (
	"maps"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
)

// Tracker remembers the start times that one consumer has been given. Its zero value is ready to use.
// It is not safe for concurrent use.
type Tracker struct {
	now time.Time
	// These hold the start times of this collection and of the one before it, by [collect.Point.Series].
	current, previous map[uint64]time.Time
}

// Begin starts a collection whose points have the time now. It forgets the series that the last collection did not have.
func (t *Tracker) Begin(now time.Time) {
	t.now = now
	t.previous, t.current = t.current, t.previous
	if t.current == nil {
		t.current = map[uint64]time.Time{}
	}
	clear(t.current)
}

// Of returns the start time for a point of the collection that has begun.
func (t *Tracker) Of(point *collect.Point) time.Time {
	if !point.IncludesPast {
		return point.Start
	}
	start, known := t.previous[point.Series]
	if !known {
		start = t.now
	}
	t.current[point.Series] = start
	return start
}

// Undelivered says that the last collection did not reach the consumer. The series that had their first point in it
// get a first point again, because the consumer has not seen the one that marks their start as unknown.
func (t *Tracker) Undelivered() {
	maps.DeleteFunc(t.current, func(_ uint64, start time.Time) bool { return start.Equal(t.now) })
}
