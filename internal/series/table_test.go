package series

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/semconv"
)

var (
	counterMetric   = &Metric{Metric: semconv.Metric{Name: "counter", Kind: semconv.Counter}}
	upDownMetric    = &Metric{Metric: semconv.Metric{Name: "updown", Kind: semconv.UpDown}}
	gaugeMetric     = &Metric{Metric: semconv.Metric{Name: "temperature", Kind: semconv.Gauge, Unit: "Cel"}}
	histogramMetric = &Metric{Metric: semconv.Metric{Name: "histogram", Kind: semconv.Histogram}}
)

// source stands for the engine: it fills a batch, applies it, and ends the collection. Each read comes a minute after the last.
type source struct {
	table *Table
	batch Batch
	now   time.Time
}

func newSource(fromZero bool) *source {
	return &source{table: NewTable(new(Registry), fromZero), now: time.Unix(0, 0)}
}

func (s *source) read(fill func()) {
	s.now = s.now.Add(time.Minute)
	s.batch.Reset()
	s.batch.Begin(Section{Name: "file"}, false)
	fill()
	s.table.Apply(&s.batch, Read{Time: s.now})
	s.table.Expire(s.now, true)
	s.table.Admit(0, func(*Metric) bool { return true }, nil)
}

func (s *source) count(reading Reading) {
	s.batch.Count(Place{Metric: counterMetric, Labels: s.batch.Labels()}, reading)
}

func (s *source) points() (points []Point) {
	s.table.Visit(func(p *Point) { points = append(points, *p) })
	return points
}

func (s *source) total() uint64 { return uint64(s.points()[0].Int()) }

func TestOrigins(t *testing.T) {
	for _, c := range []struct {
		origin       Origin
		fromZero     bool
		first, joins uint64
		includesPast bool
	}{
		{origin: KernelTotal, first: 100, joins: 0, includesPast: true},
		{origin: KernelTotal, fromZero: true, first: 0, joins: 0},
		{origin: Zero, first: 100, joins: 7},
		{origin: Zero, fromZero: true, first: 100, joins: 7},
		{origin: Unknown, first: 0, joins: 0},
	} {
		s := newSource(c.fromZero)
		s.read(func() { s.count(Reading{Value: 100, Origin: c.origin}) })
		if p := s.points()[0]; s.total() != c.first || p.IncludesPast != c.includesPast {
			t.Errorf("%+v: starts at %d, and IncludesPast is %v", c, s.total(), p.IncludesPast)
		}
		s.read(func() {
			s.count(Reading{Value: 100, Origin: c.origin})
			s.count(Reading{Value: 7, Origin: c.origin, Part: Part{Number: 1}})
		})
		if added := s.total() - c.first; added != c.joins {
			t.Errorf("%+v: a counter that joins adds %d", c, added)
		}
	}
}

func TestIdentities(t *testing.T) {
	for _, c := range []struct {
		identity     Identity
		value, total uint64
	}{
		{Identity{Object: 1}, 6000, 11000},
		{Identity{Object: 1}, 40, 5040},
		{Identity{Registration: 1}, 5010, 5010},
		{Identity{Registration: 1}, 40, 5040},
		{Identity{Scope: 1}, 6000, 5000},
		{Identity{Object: 1, Registration: 1, Scope: 1}, 40, 5000},
	} {
		s := newSource(false)
		s.read(func() { s.count(Reading{Value: 5000}) })
		s.read(func() { s.count(Reading{Value: c.value, Identity: c.identity}) })
		s.read(func() { s.count(Reading{Value: c.value + 1, Identity: c.identity}) })
		if s.total() != c.total+1 {
			t.Errorf("%+v: the total is %d, want %d", c, s.total(), c.total+1)
		}
	}
}

func TestHoldAndWhatFollowsIt(t *testing.T) {
	for _, c := range []struct {
		backedOff bool
		held      int
	}{{false, 5}, {true, 10}} {
		s := newSource(true)
		s.read(func() { s.count(Reading{Value: 100, Origin: Zero}) })
		first := s.points()[0]
		held := -1
		for len(s.points()) > 0 {
			s.read(func() { s.batch.MarkIncomplete(c.backedOff) })
			held++
		}
		if held != c.held {
			t.Errorf("%+v: held for %d minutes", c, held)
		}
		// Its source cannot know that the table has forgotten it.
		s.read(func() { s.count(Reading{Value: 150, Origin: Zero}) })
		if p := s.points()[0]; p.Int() != 0 || p.Series <= first.Series || !p.Start.Equal(s.now) {
			t.Errorf("%+v: it comes back as %+v", c, p)
		}
	}
}

func TestLevels(t *testing.T) {
	s := newSource(false)
	s.read(func() {
		s.batch.FractionalLevel(gaugeMetric, s.batch.Labels(), 85)
		s.batch.FractionalLevel(gaugeMetric, s.batch.Labels(), -12.5)
		s.batch.Level(upDownMetric, s.batch.Labels(), 3)
		s.batch.Level(upDownMetric, s.batch.Labels(), -10)
	})
	if points := s.points(); points[0].Float() != -12.5 || points[1].Int() != -7 {
		t.Errorf("the gauge is %v and the sum %v, want -12.5 and -7", points[0].Float(), points[1].Int())
	}
	s.read(func() {
		s.batch.Level(upDownMetric, s.batch.Labels(), math.MaxInt64)
		s.batch.Level(upDownMetric, s.batch.Labels(), 1)
		s.batch.MarkIncomplete(false)
	})
	if points := s.points(); len(points) != 1 || points[0].Int() != math.MaxInt64 {
		t.Errorf("got %+v; want no gauge, as a level is never held, and a sum that does not overflow", points)
	}
}

func TestNewRunAtTheLimitHasAllOfItsRead(t *testing.T) {
	s := newSource(false)
	for _, values := range [][]uint64{{math.MaxInt64 - 25, 10, 0}, {math.MaxInt64 - 15, 30, 4}} {
		s.read(func() {
			for part, value := range values {
				s.count(Reading{Value: value, Part: Part{Number: part}})
			}
		})
	}
	if p := s.points()[0]; p.Int() != 34 || p.Series != 2 || p.IncludesPast || !p.Start.Equal(s.now) {
		t.Errorf("got %+v, want a second run that holds 34", p)
	}
}

func TestHistogramWithOtherBoundsStartsAgain(t *testing.T) {
	s := newSource(false)
	fill := func(bounds []float64, counts ...uint64) {
		s.read(func() {
			for bucket, count := range counts {
				s.batch.Count(Place{Metric: histogramMetric, Labels: s.batch.Labels(), Bucket: bucket, Bounds: bounds}, Reading{Value: count})
			}
		})
	}
	fill([]float64{1}, 5, 6)
	fill([]float64{1, 2}, 5, 8, 9)
	if p := s.points()[0]; p.Series != 2 || !slices.Equal(p.Counts, []uint64{0, 2, 0}) {
		t.Errorf("got %+v", p)
	}
}

func TestOneCollectionDoesNotConfirmItsOwnReading(t *testing.T) {
	s := newSource(false)
	s.read(func() { s.count(Reading{Value: 5000}) })
	for range 2 {
		s.batch.Reset()
		s.count(Reading{Value: 5})
		s.table.Apply(&s.batch, Read{Time: s.now})
	}
	s.table.Expire(s.now, true)
	s.read(func() { s.count(Reading{Value: 5030}) })
	if s.total() != 5030 {
		t.Errorf("the total is %d, want 5030", s.total())
	}
}
