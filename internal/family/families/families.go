// Package families has the one list of all families.
package families

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/flow"
	"github.com/otelrdma/otelrdma/internal/family/nfs"
	"github.com/otelrdma/otelrdma/internal/family/ports"
	"github.com/otelrdma/otelrdma/internal/family/rds"
	"github.com/otelrdma/otelrdma/internal/family/rtrs"
	"github.com/otelrdma/otelrdma/internal/family/sdp"
	"github.com/otelrdma/otelrdma/semconv"
)

// All returns the families, in the order in which the engine, doctor and top give them.
func All() []family.Descriptor {
	return []family.Descriptor{
		ports.Descriptor(),
		flow.Descriptor(),
		rds.Descriptor(),
		sdp.Descriptor(),
		rtrs.Descriptor(),
		nfs.Descriptor(),
		{Names: []semconv.Family{semconv.FamilyCheck}},
	}
}

// HostNames returns the names of the families that are read from the host, which are those that the agent and the
// receiver can export.
func HostNames() []string {
	var names []string
	for _, d := range All() {
		if d.Sources == nil {
			continue
		}
		for _, name := range d.Names {
			names = append(names, string(name))
		}
	}
	return names
}

// NewEngine returns an engine that reads every family of the host, and after them the sources that the caller adds.
func NewEngine(config collect.Config, more ...collect.Family) (*collect.Engine, error) {
	var sources []collect.Family
	for _, d := range All() {
		if d.Sources != nil {
			sources = append(sources, d.Sources)
		}
	}
	return collect.New(config, append(sources, more...)...)
}
