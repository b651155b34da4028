package check

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
)

// Snapshot is what the checks know of one collection. It keeps its memory from one collection to the next.
type Snapshot struct {
	Env      *collect.Env
	Statuses []collect.Status
	Inventory

	// points has an entry for each of Env.CheckInputs.
	points map[string][]snapshot.Point
	// hasSearchedGPUs is set once the search for the GPUs near each device has had its turn.
	hasSearchedGPUs bool
}

// NewSnapshot returns a snapshot that has nothing yet.
func NewSnapshot(env *collect.Env) *Snapshot {
	s := &Snapshot{Env: env, points: map[string][]snapshot.Point{}}
	for _, name := range env.CheckInputs {
		s.points[name] = nil
	}
	return s
}

// Last returns the snapshot of an engine's last collection.
func Last(engine *collect.Engine) *Snapshot {
	s := NewSnapshot(engine.Env())
	engine.Inspect(s.Update)
	// The statuses of a result are valid only while it is, and a read that was late may still change them.
	s.Statuses = engine.Statuses()
	return s
}

// Update replaces what the snapshot has.
func (s *Snapshot) Update(result collect.Result) {
	for name, points := range s.points {
		s.points[name] = points[:0]
	}
	result.Points(func(p *collect.Point) {
		if points, isInput := s.points[p.Metric.Name]; isInput {
			s.points[p.Metric.Name] = append(points, snapshot.Of(p))
		}
	})
	s.Statuses = s.Statuses[:0]
	result.Statuses(func(status collect.Status) { s.Statuses = append(s.Statuses, status) })
	s.takeInventory()
}

// Points returns the points of a metric, which some check must have among its Needs or Uses.
func (s *Snapshot) Points(name string) []snapshot.Point { return s.points[name] }

func (s *Snapshot) lacks(name string) bool { return !s.Env.Wants(collect.Named(name)) }
