package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

func (r *deviceReader) wantsPCIe() bool {
	m := &r.metrics
	return r.Wants(m.pcieSpeed, m.pcieMaxSpeed, m.pcieWidth, m.pcieMaxWidth) ||
		r.Wants(m.pathSpeed, m.pathMaxSpeed, m.pathWidth, m.pathMaxWidth, m.pathDegraded)
}

// reportPCIe reports the card's own link, the slowest link between the card and the root, and each that is degraded.
func (r *deviceReader) reportPCIe(out *collect.Output, labels *collect.Labels) {
	if len(r.pciePath) == 0 {
		return
	}
	// A speed or a width of 0 is one that is not known.
	report := func(speed, width *collect.Metric, rate topology.PCIeRate) {
		if rate.Speed > 0 {
			out.Level(speed, labels, rate.Speed)
		}
		if rate.Width > 0 {
			out.Level(width, labels, rate.Width)
		}
	}
	m := &r.metrics
	ownLink := r.pciePath[0]
	report(m.pcieSpeed, m.pcieWidth, ownLink.Current)
	report(m.pcieMaxSpeed, m.pcieMaxWidth, ownLink.LowerMax)

	current, limit := r.pciePath.Bottleneck()
	report(m.pathSpeed, m.pathWidth, current)
	report(m.pathMaxSpeed, m.pathMaxWidth, limit)

	for _, link := range r.pciePath {
		if link.IsDegraded() {
			ofLink := labels.
				Text(semconv.PCIeLinkAddressKey, link.Address).
				Text(semconv.PCIeLinkRateKey, link.Current.String()).
				Text(semconv.PCIeLinkMaxRateKey, link.Limit().String())
			out.Level(m.pathDegraded, ofLink, 1)
		}
	}
}
