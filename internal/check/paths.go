package check

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/snapshot"
)

// DownPath is a path of a protocol that may have several to one place.
type DownPath struct {
	snapshot.Point
	// HasOther is set if another path to that place is up, so that its I/O goes on.
	HasOther bool
}

// DownPaths takes a metric that is 1 for each path that is up, and the attribute that the paths to one place share.
func (s *Snapshot) DownPaths(metric string, shared attribute.Key) []DownPath {
	var down []DownPath
	paths := s.Points(metric)
	for _, path := range paths {
		if path.Int != 0 {
			continue
		}
		isOther := func(p snapshot.Point) bool { return p.Int != 0 && p.Attribute(shared) == path.Attribute(shared) }
		down = append(down, DownPath{Point: path, HasOther: slices.ContainsFunc(paths, isOther)})
	}
	return down
}
