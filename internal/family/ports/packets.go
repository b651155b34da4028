package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// mlx5 makes port_rcv_packets and port_xmit_packets by adding the unicast and the multicast packets (pma_cnt_ext_assign
// in hw/mlx5/mad.c). Where those are read anyway, we add them ourselves, and save two firmware commands.

// packetShare is one of the two files that add up to the packets of a direction.
type packetShare struct {
	direction string
	otherFile string
}

var packetShares = map[string]packetShare{
	"unicast_rcv_packets":    {semconv.Receive, "multicast_rcv_packets"},
	"multicast_rcv_packets":  {semconv.Receive, "unicast_rcv_packets"},
	"unicast_xmit_packets":   {semconv.Transmit, "multicast_xmit_packets"},
	"multicast_xmit_packets": {semconv.Transmit, "unicast_xmit_packets"},
}

// canAddUpPackets reports whether the port has all four files, and reads them for their own sake.
func (r *counterReader) canAddUpPackets() bool {
	if r.driver != mlx5 || !r.savesCommands() {
		return false
	}
	dir := topology.PortDir(r.rdma.Name(), r.Number) + "/counters/"
	for file := range packetShares {
		if !r.wantsStandard(file) || !r.kernelHost().Exists(dir+file) {
			return false
		}
	}
	return true
}

// reportAsPackets adds the counter to rdma.port.packets, if it is a share of that. One share alone is no total, so
// while the other cannot be read, the series is held.
func (r *counterReader) reportAsPackets(out *collect.Output, portLabels *collect.Labels, counter rdma.Counter, values standardValues) {
	share, isShare := packetShares[counter.Name]
	if !isShare || !values.has(share.otherFile) || !r.claimTraffic() {
		return
	}
	labels := portLabels.Text(semconv.DirectionKey, share.direction)
	out.Count(r.metrics.packets, labels, series.Reading{Value: counter.Value, Part: series.Part{Name: counter.Name}})
}
