// Package rates follows the points of successive collections, and works out how fast each counter rises. It is what
// top and the families' lines in top are made from.
package rates

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

const (
	// HistoryLength is the number of past rates that a series with a history keeps at least.
	HistoryLength = 120
	// recentCollections is the number of collections for which a rise counts as recent.
	recentCollections = 30
)

// Table has the series of the last collection. Its zero value is ready.
type Table struct {
	// WithHistory names the metrics whose series keep their past rates.
	WithHistory []string

	all    List
	byName map[string]List
	byKey  map[seriesKey]*Series
	at     time.Time
	step   time.Duration // between the last two collections
}

type seriesKey struct {
	name       string
	attributes attribute.Distinct
}

// Series is the last point of a series and, for a counter, how it has moved.
type Series struct {
	snapshot.Point
	// Rate is the rise in each second. It is unknown at the first point, and while the counter is held.
	Rate Number
	// History has the past rates, oldest first, if the table keeps them for this metric.
	History []float64

	risen     float64 // since the series was first seen
	sinceRise int     // the number of collections since it last rose
	heldFor   int     // the number of collections in a row that repeated an old value
}

// Update takes a collection that was made at the given time.
func (t *Table) Update(points []snapshot.Point, at time.Time) {
	// Time goes back when a recording starts over, and then the last step is still the right one. It stands still when
	// a recording has ended, and then there are no rates.
	if !at.Before(t.at) {
		t.step = at.Sub(t.at)
	}
	t.at = at

	previous := t.byKey
	t.all = make(List, 0, len(points))
	t.byName = map[string]List{}
	t.byKey = make(map[seriesKey]*Series, len(points))
	for _, p := range points {
		key := seriesKey{p.Name, p.Attributes.Equivalent()}
		s := &Series{Point: p, sinceRise: recentCollections}
		if before := previous[key]; before != nil && p.Kind == semconv.Counter && t.step > 0 {
			s.follow(before, t.step, slices.Contains(t.WithHistory, p.Name))
		}
		t.all = append(t.all, s)
		t.byName[p.Name] = append(t.byName[p.Name], s)
		t.byKey[key] = s
	}
}

// All returns every series, in the order of the collection.
func (t *Table) All() List { return t.all }

// Named returns the series of one metric.
func (t *Table) Named(name string) List { return t.byName[name] }

// follow works out a counter's rate from its point in the collection before. A counter that is held has no rate. When
// it is read again, its rise is spread over the whole gap, so that it shows no spike.
func (s *Series) follow(before *Series, step time.Duration, withHistory bool) {
	s.risen = before.risen
	s.sinceRise = before.sinceRise + 1
	s.History = before.History[max(len(before.History)-HistoryLength, 0):]

	steps := before.heldFor + 1
	isHeld := s.Read != 0 && s.Read == before.Read
	if isHeld {
		s.heldFor = steps
		return
	}
	rise := max(s.Float-before.Float, 0)
	if !s.IsFloat {
		// Above 2^53, two different integers can be the same float64.
		rise = float64(max(s.Int-before.Int, 0))
	}
	s.Rate = Known(rise / float64(steps) / step.Seconds())
	if rise > 0 {
		s.risen += rise
		s.sinceRise = 0
	}
	if withHistory {
		s.History = append(s.History, slices.Repeat([]float64{s.Rate.Value}, steps)...)
	}
}

// RecentRise returns how much a counter has risen since it was first seen, or 0 if it has not risen recently.
func (s *Series) RecentRise() float64 {
	if s.sinceRise >= recentCollections {
		return 0
	}
	return s.risen
}
