package flow

import (
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor describes the family. It has no sources, because the flows are those of one [Registry], and only a
// program that embeds the library has one. For the same reason doctor and top have nothing to say of it.
func Descriptor() family.Descriptor {
	return family.Descriptor{Names: []semconv.Family{semconv.FamilyFlow}}
}
