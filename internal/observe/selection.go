package observe

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// selection is what the filters of one registration leave. It does not depend on what the host has.
type selection struct {
	families []semconv.Family
	metrics  map[*collect.Metric]bool
	devices  collect.Filter
}

func selectionOf(config *collect.Config) *selection {
	s := &selection{metrics: map[*collect.Metric]bool{}, devices: config.Devices}
	for _, m := range collect.Catalogue() {
		s.metrics[m] = config.Selects(m)
		// A family that is read only for the checks has its rdma.reader series too.
		if config.Reads(m) && m.Family != "" && !s.hasFamily(m.Family) {
			s.families = append(s.families, m.Family)
		}
	}
	return s
}

func (s *selection) hasFamily(family semconv.Family) bool { return slices.Contains(s.families, family) }

// overlaps reports whether the two may not share a provider. Different metrics or devices of one family are not enough,
// since both registrations would have that family's rdma.reader series. Two selections without a family are the same.
func (s *selection) overlaps(other *selection) bool {
	return slices.ContainsFunc(s.families, other.hasFamily) || len(s.families)+len(other.families) == 0
}

// reportsReader reports whether the selection has the rdma.reader metric m for the reader of a family and a device.
func (s *selection) reportsReader(m *collect.Metric, family semconv.Family, device string) bool {
	return s.metrics[m] && s.hasFamily(family) && (device == "" || s.devices.Allows(device))
}
