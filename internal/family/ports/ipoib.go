package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// physicalLayerMetrics are what an IPoIB netdev's statistics say of an InfiniBand link. mlx5 lists its Ethernet
// counters there too (mlx5i_stats_grps in drivers/net/ethernet/mellanox/mlx5/core/ipoib/ipoib.c), which mean nothing.
var physicalLayerMetrics = []string{
	semconv.PhyReceivedBits, semconv.PhyCorrectedBits, semconv.PhyPCSSymbolErrors, semconv.PhyLaneErrors,
	semconv.PhyLinkDownEvents, semconv.PhyModuleEvents,
}

func isOfPhysicalLayer(m *collect.Metric) bool { return slices.Contains(physicalLayerMetrics, m.Name) }

var errNoIPoIB = fault.Absent("physical-layer counters", "an InfiniBand port has them only through its IPoIB netdev, and none can be seen",
	"load ib_ipoib, and run in the host's network namespace; the netdev need not be up")

// wantsIPoIB reports whether the port's physical-layer counters are to be read, if it is an InfiniBand port.
func (p *port) wantsIPoIB() bool {
	return p.wantsPhysicalLayer && p.driver == mlx5 && p.Role == topology.Plain
}

// addIPoIB names the source of an InfiniBand port's physical-layer counters as a child, if it has those. The netdev is
// looked for as often as it is read, and when the link has changed.
func (r *linkReader) addIPoIB(out *collect.Output, linkChanged bool) {
	if r.status.LinkLayer != "InfiniBand" || !r.wantsIPoIB() || !r.mayAskNetdev() {
		return
	}
	h := r.kernelHost()
	// A firmware that refuses commands seems to have changed its link too, but there is nothing new to be had from it.
	if (linkChanged || r.isCostlyRefreshDue(&r.ipoibTimer)) && !r.firmwareRefuses.Load() {
		r.ipoibTimer.restart()
		r.ipoibSource = nil
		if netdev := topology.IPoIBNetdev(h, r.rdma.Name(), r.Number); netdev != "" {
			r.ipoibSource = r.newIPoIB(netdev)
		}
	}
	if r.ipoibSource != nil {
		out.Child(r.ipoibSource)
	} else if r.Explain && h.IsLive() {
		out.Note(errNoIPoIB)
	}
}

// newIPoIB returns a source that is read seldom, as the call costs 34 firmware commands, which is more than all else of the port.
func (p *port) newIPoIB(netdev string) *collect.Source {
	source := p.newSeldomSource("physical layer", func(out *collect.Output) error {
		values, err := ethtool.NewReader(p.host, netdev).Statistics()
		labels := p.labels(out).Text(semconv.InterfaceKey, netdev)
		table := statisticsTableFor(p.driver, values)
		for _, value := range values {
			if s := table[value.Name]; s != nil && isOfPhysicalLayer(s.metric) {
				reportStatistic(out, labels, s, value)
			}
		}
		return err
	})
	source.Identity = p.netdevIdentity(netdev, ethtool.ID(p.host, netdev))
	return source
}
