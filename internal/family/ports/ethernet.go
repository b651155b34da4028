package ports

import (
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// ethernetReader has the slow sources of one physical Ethernet netdev.
type ethernetReader struct {
	*port
	netdev string
}

// wantsEthernet reports whether any of the slow sources is wanted. A software device runs on any netdev, whose link
// is not its own.
func (p *port) wantsEthernet() bool {
	m := &p.metrics
	return !p.driver.isSoftware() && (p.Wants(m.fecBlocks, m.linkDown, m.qos) || p.wantsOptics)
}

// newEthernetSources takes the netdev's name, and its ID as [ethtool.ID] gives it.
func (p *port) newEthernetSources(name string, id uint64) []*collect.Source {
	r := &ethernetReader{port: p, netdev: name}
	var sources []*collect.Source
	if r.Wants(r.metrics.linkDown) {
		sources = append(sources, r.newSlowSource("link state of "+name, r.readLinkDownReason))
	}
	if r.Wants(r.metrics.fecBlocks) {
		source := r.newSlowSource("FEC of "+name, r.readFEC)
		source.Identity = r.netdevIdentity(name, id)
		sources = append(sources, source)
	}
	if r.Wants(r.metrics.qos) {
		sources = append(sources, r.newSlowSource("QoS of "+name, r.readQoS))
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

func (r *ethernetReader) readQoS(out *collect.Output) error {
	qos, err := netdev.QoSSettings.Ask(r.kernelHost(), r.netdev)
	if err != nil {
		return fault.Wrap("DCB settings of "+r.netdev, err)
	}
	priorities := listPriorities(qos.PFC)
	trust := ""
	switch {
	case qos.MapsDSCP:
		trust = "dscp"
	case r.driver == mlx5:
		// mlx5 has entries for DSCP exactly while it trusts that (drivers/net/ethernet/mellanox/mlx5/core/en_dcbnl.c).
		// With other drivers, their absence proves nothing.
		trust = "pcp"
	}
	if priorities != "" || trust != "" {
		out.Level(r.metrics.qos, r.netdevLabels(out).Text(semconv.PFCPrioritiesKey, priorities).Text(semconv.TrustKey, trust), 1)
	}
	return nil
}

// listPriorities returns the numbers of the bits that are set, as in "3,4". It returns "" if mask is nil.
func listPriorities(mask *uint8) string {
	if mask == nil {
		return ""
	}
	if *mask == 0 {
		return "none"
	}
	var numbers []string
	for priority := range 8 {
		if *mask&(1<<priority) != 0 {
			numbers = append(numbers, strconv.Itoa(priority))
		}
	}
	return strings.Join(numbers, ",")
}
