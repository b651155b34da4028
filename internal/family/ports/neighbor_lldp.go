package ports

import (
	"errors"
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/neighbor"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// lldpReader reports what has been heard on one member of a port's carrier. That cannot block, so it has no lane.
// Opening the socket takes the RTNL lock, and is left to a child that exists only until it has succeeded.
type lldpReader struct {
	*port
	member neighbor.Member
	// netdevID changes when the netdev is made anew.
	netdevID uint64
	source   *collect.Source
	heard    neighbor.Heard
	// opener is that child, or nil.
	opener *collect.Source
}

var errNeighborsElsewhere = fault.Absent("Ethernet neighbors", "a port's netdev is in another network namespace",
	"run in the host's (hostNetwork)")

func (r *linkReader) addEthernetNeighbors(out *collect.Output) {
	if r.status.NetdevElsewhere && r.status.LinkLayer != "InfiniBand" {
		out.Note(errNeighborsElsewhere)
	}
	members := r.carrier.Members
	readers := slices.DeleteFunc(r.neighbors.ethernet, func(reader *lldpReader) bool {
		netdev := reader.member.Netdev
		return !slices.Contains(members, netdev) || ethtool.ID(r.host, netdev) != reader.netdevID
	})
	for _, netdev := range members {
		if !slices.ContainsFunc(readers, func(reader *lldpReader) bool { return reader.member.Netdev == netdev }) {
			readers = append(readers, r.newLLDPReader(netdev))
		}
	}
	r.neighbors.ethernet = readers
	for _, reader := range readers {
		out.Child(reader.source)
	}
}

func (p *port) newLLDPReader(netdev string) *lldpReader {
	r := &lldpReader{
		port:     p,
		member:   neighbor.Member{Port: p.neighborPort(), Netdev: netdev},
		netdevID: ethtool.ID(p.host, netdev),
	}
	r.source = p.newSource(r.subject(), schedule.Settings{Rank: schedule.Second}, r.read)
	r.source.Secondary = true
	r.source.Schedule.WaitsForOthers = true
	r.source.Close = func() { neighbor.StopListening(p.kernelHost(), r.member) }
	return r
}

func (r *lldpReader) subject() string { return "neighbors of " + r.member.Netdev }

func (r *lldpReader) read(out *collect.Output) (err error) {
	r.heard, err = neighbor.OfMember.AskAgain(r.kernelHost(), r.member, r.heard)
	if err != nil {
		return fault.Wrap(r.subject(), err)
	}
	if !r.heard.Listening {
		if r.opener == nil {
			r.opener = r.newOpener()
		}
		out.Child(r.opener)
		return nil
	}
	r.opener = nil

	labels := r.labels(out).Text(semconv.InterfaceKey, r.member.Netdev)
	for _, n := range r.heard.Neighbors {
		r.reportNeighbor(out, labels, n)
	}
	if len(r.heard.Neighbors) == 0 {
		r.noteSilence(out)
	}
	r.noteIgnoredFrames(out)
	return nil
}

// newOpener returns the source that opens the socket. After a failure it tries again every five minutes.
func (r *lldpReader) newOpener() *collect.Source {
	source := r.newSecondarySource("listening on "+r.member.Netdev, func(out *collect.Output) error {
		if _, err := neighbor.Listen.Ask(r.kernelHost(), r.member); err != nil {
			return r.explainFailedListen(out, err)
		}
		// The parent finds the socket open and drops this source, so that a later one need not wait for its rest to end.
		out.RepeatParent()
		return nil
	})
	source.Schedule.WaitsForOthers = true
	source.Schedule.Interval = refreshInterval
	return source
}

func (r *lldpReader) explainFailedListen(out *collect.Output, err error) error {
	failure := fault.Wrap(r.subject(), err)
	switch {
	case fault.IsAbsent(err):
		out.Note(fault.Absent(r.subject(), "the kernel has no packet sockets, or the netdev has gone", "load the module af_packet"))
		return nil
	case errors.Is(failure, fault.ErrForbidden):
		failure.Remedy = "give the process CAP_NET_RAW, and allow it the address family AF_PACKET"
	}
	return failure
}

// noteSilence is for doctor, which does not run for long enough to hear a switch. The log is spared it, since every start would have it.
func (r *lldpReader) noteSilence(out *collect.Output) {
	if !r.Explain || (topology.Carrier{Name: r.member.Netdev}).IsDown(r.kernelHost()) {
		return
	}
	out.Note(fault.Absent(r.subject(), "no LLDP frame has been heard yet, and most switches send one only every 30 seconds",
		"the agent and the library go on listening; if they hear none, switch LLDP on at the switch, and off in the adapter's firmware"))
}

func (r *lldpReader) noteIgnoredFrames(out *collect.Output) {
	if r.heard.TooMany {
		out.Note(fault.Absent("further "+r.subject(), fmt.Sprintf("it has more than %d, and the rest are left out", neighbor.MaxNeighbors),
			"look for a switch that passes LLDP on"))
	}
	if r.heard.Malformed {
		out.Note(fault.Absent("an LLDP frame on "+r.member.Netdev, "it is malformed, and was ignored",
			"see who sends it with: tcpdump -e -i NETDEV ether proto 0x88cc"))
	}
}
