// Package families has the one list of all families.
package families

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/cm"
	"github.com/otelrdma/otelrdma/internal/family/flow"
	"github.com/otelrdma/otelrdma/internal/family/nfs"
	"github.com/otelrdma/otelrdma/internal/family/nvme"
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
		// This one reads nothing. Its metric follows from what the others have read.
		{Names: []semconv.Family{semconv.FamilyCheck}, Checks: check.Table{check.Readable}},
		flow.Descriptor(),
		cm.Descriptor(),
		rds.Descriptor(),
		sdp.Descriptor(),
		rtrs.Descriptor(),
		nvme.Descriptor(),
		nfs.Descriptor(),
	}
}

// HostNames returns the names of the families that are read from the host, which are those that the agent and the
// receiver can export.
func HostNames() []string {
	var names []string
	for _, d := range All() {
		if d.Sources == nil && d.Checks == nil {
			continue
		}
		for _, name := range d.Names {
			names = append(names, string(name))
		}
	}
	return names
}

// Checks returns the one table of all checks.
func Checks() check.Table {
	var table check.Table
	for _, d := range All() {
		table = append(table, d.Checks...)
	}
	return table
}

// WithCheckInputs returns the configuration with all that rdma.check.failing needs, if that is selected.
func WithCheckInputs(config collect.Config) collect.Config {
	if config.Selects(collect.Named(semconv.CheckFailing)) {
		config.CheckInputs = slices.Concat(config.CheckInputs, Checks().Continuous().Inputs())
	}
	return config
}

// NewEngine returns an engine that reads every family of the host, and after them the sources that the caller adds.
func NewEngine(config collect.Config, more ...collect.Family) (*collect.Engine, error) {
	sources := []collect.Family{Checks().Metric()}
	for _, d := range All() {
		if d.Sources != nil {
			sources = append(sources, d.Sources)
		}
	}
	return collect.New(WithCheckInputs(config), append(sources, more...)...)
}
