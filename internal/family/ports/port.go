package ports

import (
	"strconv"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// port is what the sources of one port have in common.
type port struct {
	*device
	portPlan
	driver *driver

	// The source of the port's counters sets the next six for the sources below it.

	// retrainings is the sum of link_downed and link_error_recovery. When it changes, the link's rate may have changed too.
	retrainings atomic.Uint64
	linkLosses  linkLosses
	// lacksTraffic is set while sysfs hides the port's counters/, and no hardware counter gives its traffic.
	lacksTraffic atomic.Bool
	// firmwareRefuses is set while the firmware answers with an error when it is asked for the port's counters.
	firmwareRefuses atomic.Bool
	// firmwareAnswers is set while it gives them. Only then may the state and the temperatures be repeated without
	// asking it, because the scheduler takes the success of those reads for an answer of the device.
	firmwareAnswers atomic.Bool
	// filesWereRepeated is set if the last read has left files of counters/ for the next slow round.
	filesWereRepeated atomic.Bool

	// The source of the port's state sets the next three for that of its counters.

	// filesOutdated is set when the link has changed. All files of counters/ are then read at once.
	filesOutdated atomic.Bool
	// netdevShowsFlaps is set while an Ethernet port's netdevs are watched, so that link_downed need not be.
	netdevShowsFlaps atomic.Bool
	// isDown is set while the port is known to carry no traffic.
	isDown atomic.Bool

	// bytesPerSecond is the speed that was last reported, or 0 if none is known.
	bytesPerSecond atomic.Uint64

	// The next three outlive the sources of the port's netdevs, which are made anew when the link changes. Those sources
	// all run in the lane of the RTNL lock, and so need no lock.

	// lastQoS has the last settings of each netdev, and lastQoSRound the host's qosRound when they were last asked for.
	lastQoS      map[string]qos
	lastQoSRound uint64
	// lastStatistics has those of each netdev, if there is a slow interval.
	lastStatistics map[netdevKey]*lastStatistics

	traffic trafficChoice
}

func (p *port) labels(out *collect.Output) *collect.Labels {
	return p.device.labels(out).Int(semconv.PortNumberKey, p.Number)
}

// isEthernet reads the port's link layer, which the kernel knows without the firmware.
func (p *port) isEthernet() bool {
	layer, _ := p.kernelHost().Text(topology.PortDir(p.rdma.Name(), p.Number) + "/link_layer")
	return layer == "Ethernet"
}

// reportPortSpeed reports the speed of the port as a whole, and keeps it for the samples of its traffic.
func (p *port) reportPortSpeed(out *collect.Output, labels *collect.Labels, bitsPerSecond uint64) {
	p.bytesPerSecond.Store(bitsPerSecond / 8)
	reportSpeed(out, p.metrics.speed, labels, bitsPerSecond)
}

// newPortSource returns a source whose key is, for example, "state of port 1".
func (p *port) newPortSource(subject string, settings schedule.Settings, read func(*collect.Output) error) *collect.Source {
	if !p.Role.IsPhysical() && !p.OwnsCounters {
		// An embedded switch can have hundreds of such ports. If time runs short, its uplinks matter more.
		settings.Rank = max(settings.Rank, schedule.Second)
	}
	return p.newSource(subject+" of port "+strconv.Itoa(p.Number), settings, read)
}

// trafficSource is one of the sources that can report a port's rdma.port.io and rdma.port.packets.
type trafficSource int32

const (
	noTrafficSource trafficSource = iota
	// portCounters stands for both counters/ and the hardware counters, which one source reads.
	portCounters
	netdevStatistics
)

// trafficChoice remembers which source reports a port's traffic. The first that has any is chosen for good, because
// two sources would export the same series twice.
type trafficChoice struct {
	chosen atomic.Int32
}

// offer chooses the source, unless one has been chosen before.
func (c *trafficChoice) offer(source trafficSource) {
	c.chosen.CompareAndSwap(int32(noTrafficSource), int32(source))
}

func (c *trafficChoice) isFrom(source trafficSource) bool {
	return c.chosen.Load() == int32(source)
}
