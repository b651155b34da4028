// Package family says what a family of metrics consists of. Each package below it fills in one [Descriptor], and
// package families lists them. The engine, doctor, top and the manual's generator work from that list.
//
// docs/families.md walks through adding a family. The library links every descriptor, so neither this package nor a
// family may import anything that draws on a terminal or parses a command line.
package family

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor is all that the rest of otelrdma knows of a family. Only Names is required.
type Descriptor struct {
	// Names has the family's name in the catalogue. There are several if the same sources feed metrics that a user
	// can select apart, as with port, mlx5 and ethtool.
	Names []semconv.Family

	// Sources returns what the engine is to read. It is nil if the values do not come from the host, and the program
	// that has them gives its own sources to families.NewEngine.
	Sources collect.Family

	// Checks are the family's rows in the table that says whether a host is fit for a job.
	Checks check.Table

	Doctor Doctor
	Top    Top
	Manual Manual
}
