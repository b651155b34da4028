package ports

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/neighbor"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// neighborSources has the sources that ask what is at the other end of a port's cables.
type neighborSources struct {
	// infiniBand is nil while the link is down.
	infiniBand *collect.Source
	// ethernet has an element for each member of the carrier.
	ethernet []*lldpReader
}

// addNeighbors names them as children of the link's read.
//
// A virtual function has no cable of its own. A device in another network namespace is left alone too, because a socket
// that stayed open there would keep that namespace alive.
func (r *linkReader) addNeighbors(out *collect.Output) {
	if !r.Wants(r.metrics.neighbor) || r.virtual || !r.Role.IsPhysical() || !r.isOwn() {
		return
	}
	if r.isInfiniBandAdapter() {
		r.addInfiniBandNeighbor(out)
	}
	r.addEthernetNeighbors(out)
}

// isInfiniBandAdapter is false for Omni-Path, which gives the same link layer and has other datagrams, and for a
// switch's own port 0, which has no cable.
func (r *linkReader) isInfiniBandAdapter() bool {
	return r.status.LinkLayer == "InfiniBand" && !strings.HasPrefix(r.driver.name, "hfi") && r.Number > 0
}

func (p *port) neighborPort() neighbor.Port {
	return neighbor.Port{Device: p.rdma.Name(), DeviceID: p.rdma.ID(), Number: p.Number}
}

// addInfiniBandNeighbor passes on what each read of the link shows, since the child may be cut off and miss a loss.
func (r *linkReader) addInfiniBandNeighbor(out *collect.Output) {
	link := describeLink(r.status)
	link.Losses, link.HasLosses = r.linkLosses.load()
	neighbor.ObserveLink(r.kernelHost(), r.neighborPort(), link)

	switch {
	case link.Down:
		r.neighbors.infiniBand = nil
	case link.Up && r.neighbors.infiniBand == nil:
		settings := schedule.Settings{Rank: schedule.Second, Lane: &r.lanes.neighbors, Gate: &r.lanes.gate, Background: true}
		source := r.newPortSource("neighbor", settings, r.readInfiniBandNeighbor)
		source.Secondary = true
		source.Schedule.WaitsForOthers = true
		r.neighbors.infiniBand = source
	}
	if r.neighbors.infiniBand != nil {
		out.Child(r.neighbors.infiniBand)
	}
}

// describeLink takes a link that is recovering from an error, or whose state is unknown, for neither up nor down.
func describeLink(status rdma.Status) neighbor.Link {
	switch status.PhysicalState {
	case rdma.PhysicalStateLinkUp:
		// A port carries subnet management packets from the state INIT on.
		return neighbor.Link{Up: status.State >= rdma.StateInit}
	case rdma.PhysicalStateSleep, rdma.PhysicalStatePolling, rdma.PhysicalStateDisabled, rdma.PhysicalStateTraining, rdma.PhysicalStatePhyTest:
		return neighbor.Link{Down: true}
	}
	return neighbor.Link{}
}

func (p *port) readInfiniBandNeighbor(out *collect.Output) error {
	node, err := neighbor.OfPort.Ask(p.kernelHost(), p.neighborPort())
	if fault.IsAbsent(err) {
		// A copy of sysfs has no answer either, nor has a recording that was made without the option.
		if p.kernelHost().IsLive() {
			out.Note(errNoUmad)
		}
		return nil
	}
	if err != nil {
		return p.explainFailedQuery(err)
	}
	if node != nil {
		p.reportNeighbor(out, p.labels(out), *node)
	}
	return nil
}

// errNoUmad has one subject for all ports, so that the log has it only once.
var errNoUmad = fault.Absent("InfiniBand neighbors", "a port has no umad device that can send subnet management packets",
	"load the module ib_umad, and have /dev/infiniband below the root; a virtual machine's port may have none all the same")

func (p *port) explainFailedQuery(err error) error {
	failure := fault.Wrap(fmt.Sprintf("neighbor of %s port %d", p.rdma.Name(), p.Number), err)
	failure.BackedOff = neighbor.IsRemembered(err)
	switch {
	case errors.Is(failure, fault.ErrForbidden):
		failure.Remedy = "let the process read and write /dev/infiniband/umad*, which only root may by default"
	case errors.Is(err, neighbor.ErrNoAnswer), errors.Is(err, neighbor.ErrRefused):
		failure.Remedy = "it is not asked again until the link has been down; if the fabric has an M_Key with protection level 2 or 3, leave neighbors off"
	}
	return failure
}

func (p *port) reportNeighbor(out *collect.Output, labels *collect.Labels, n neighbor.Neighbor) {
	labels = labels.
		Text(semconv.NeighborNameKey, n.Name).
		Text(semconv.NeighborIDKey, n.ID).
		Text(semconv.NeighborPortKey, n.Port)
	out.Level(p.metrics.neighbor, labels, 1)
}

// linkLosses passes a port's link_downed from the source of its counters to that of its link.
type linkLosses struct {
	// plusOne is zero if the last read did not give the counter.
	plusOne atomic.Uint64
}

func (l *linkLosses) store(counters []rdma.Counter) {
	var plusOne uint64
	for _, counter := range counters {
		if counter.Name == linkDownedFile {
			plusOne = counter.Value + 1
		}
	}
	l.plusOne.Store(plusOne)
}

func (l *linkLosses) load() (count uint64, known bool) {
	plusOne := l.plusOne.Load()
	if plusOne == 0 {
		return 0, false
	}
	return plusOne - 1, true
}
