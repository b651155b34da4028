package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// ethernetReader has the sources of one physical Ethernet netdev that are read seldom.
type ethernetReader struct {
	*port
	netdev string
}

// wantsEthernet reports whether any of those sources is wanted. A software device runs on any netdev, whose link
// is not its own.
func (p *port) wantsEthernet() bool {
	m := &p.metrics
	return !p.driver.isSoftware() && (p.Wants(m.fecBlocks, m.linkDown, m.qos) || p.wantsOptics)
}

// newEthernetSources takes the netdev's name, and its ID as [ethtool.ID] gives it. The DCB settings are not among these sources.
func (p *port) newEthernetSources(name string, id uint64) []*collect.Source {
	r := &ethernetReader{port: p, netdev: name}
	var sources []*collect.Source
	if r.Wants(r.metrics.linkDown) {
		sources = append(sources, r.newSeldomSource("link state of "+name, r.readLinkDownReason))
	}
	// ice logs a line at each question about a port that has no cage (ice_get_fec_stats in drivers/net/ethernet/intel/ice/ice_ethtool.c).
	if r.Wants(r.metrics.fecBlocks) && r.driver != irdma {
		source := r.newSeldomSource("FEC of "+name, r.readFEC)
		source.Identity = r.netdevIdentity(name, id)
		sources = append(sources, source)
	}
	if r.wantsOptics {
		sources = append(sources, r.newOptics(name))
	}
	return sources
}

func (r *ethernetReader) netdevLabels(out *collect.Output) *collect.Labels {
	return r.labels(out).Text(semconv.InterfaceKey, r.netdev)
}

func (r *ethernetReader) readLinkDownReason(out *collect.Output) error {
	reason, err := netdev.LinkDownReason.Ask(r.kernelHost(), r.netdev)
	if err != nil {
		return fault.Wrap("link state of "+r.netdev, err)
	}
	if reason != "" {
		out.Level(r.metrics.linkDown, r.netdevLabels(out).Text(semconv.LinkDownReasonKey, reason), 1)
	}
	return nil
}

func (r *ethernetReader) readFEC(out *collect.Output) error {
	fec, err := netdev.FECBlocks.Ask(r.kernelHost(), r.netdev)
	if err != nil {
		return fault.Wrap("FEC statistics of "+r.netdev, err)
	}
	count := func(result string, blocks *uint64) {
		if blocks == nil {
			// A link that is down has no FEC mode and so no counts. They go on when it is back.
			out.Hold()
			return
		}
		out.Count(r.metrics.fecBlocks, r.netdevLabels(out).Text(semconv.FECResultKey, result), series.Reading{Value: *blocks})
	}
	out.Begin(nil, "blocks")
	count("corrected", fec.Corrected)
	count("uncorrectable", fec.Uncorrectable)
	return nil
}
