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

// HistoryLength is the number of past rates that a series with a history keeps at least.
const HistoryLength = 120

// Table has the series of the last collection. Its zero value is ready.
type Table struct {
	// WithHistory names the metrics whose series keep their past rates.
	WithHistory []string

	all    List
	byName map[string]List
	byKey  map[seriesKey]*Series
	at     time.Time
	step   time.Duration // between the last two collections
	clock  time.Duration
}

type seriesKey struct {
	name       string
	attributes attribute.Distinct
}

// Series is the last point of a series, and how it has moved.
//
// Gauges are followed like counters, because a driver's counter is exported as a gauge if its nature is not known.
type Series struct {
	snapshot.Point
	// Rise is what the value has gained since the reading before, which was taken Span earlier.
	Rise float64
	Span time.Duration
	// Rate is the rise in each second. It is unknown at the first point, and while the value is held.
	Rate Number
	// History has the past rates, oldest first, if the table keeps them for this metric.
	History []float64

	readAt  time.Duration // the table's clock at the last reading
	heldFor int           // the number of collections in a row that repeated an old value
}

// Update takes a collection that was made at the given time.
func (t *Table) Update(points []snapshot.Point, at time.Time) {
	// Time goes back when a recording starts over, and then the last step is still the right one. It stands still when
	// a recording has ended, and then there are no rates.
	previous := t.byKey
	if previous != nil && !at.Before(t.at) {
		t.step = at.Sub(t.at)
	}
	t.at = at
	t.clock += t.step

	t.all = make(List, 0, len(points))
	t.byName = map[string]List{}
	t.byKey = make(map[seriesKey]*Series, len(points))
	for _, p := range points {
		key := seriesKey{p.Name, p.Attributes.Equivalent()}
		s := &Series{Point: p, readAt: t.clock}
		isFollowed := p.Kind == semconv.Counter || p.Kind == semconv.Gauge
		if before := previous[key]; before != nil && isFollowed && t.step > 0 {
			s.follow(before, slices.Contains(t.WithHistory, p.Name))
		}
		t.all = append(t.all, s)
		t.byName[p.Name] = append(t.byName[p.Name], s)
		t.byKey[key] = s
	}
}

// Clock returns the time from the first collection to the last. It never goes back, even if their times do.
func (t *Table) Clock() time.Duration { return t.clock }

// All returns every series, in the order of the collection.
func (t *Table) All() List { return t.all }

// Named returns the series of one metric.
func (t *Table) Named(name string) List { return t.byName[name] }

// follow works out a rate from the point in the collection before. A value that is held has no rate. When it is read
// again, its rise is spread over the whole gap, so that it shows no spike.
func (s *Series) follow(before *Series, withHistory bool) {
	s.History = before.History[max(len(before.History)-HistoryLength, 0):]

	steps := before.heldFor + 1
	isHeld := s.Read != 0 && s.Read == before.Read
	if isHeld {
		s.heldFor = steps
		s.readAt = before.readAt
		return
	}
	s.Rise = max(s.Float-before.Float, 0)
	if !s.IsFloat {
		// Above 2^53, two different integers can be the same float64.
		s.Rise = float64(max(s.Int-before.Int, 0))
	}
	s.Span = s.readAt - before.readAt
	s.Rate = Known(s.Rise / s.Span.Seconds())
	if withHistory {
		s.History = append(s.History, slices.Repeat([]float64{s.Rate.Value}, steps)...)
	}
}
