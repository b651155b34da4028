package ports

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// linkReader reads a port's state. It has a lane of its own because Ethernet drivers take the RTNL lock for
// it, which any netdev on the host can hold for ever; the counters do not need that lock.
type linkReader struct {
	*port
	reader *rdma.Port

	// The speed costs a firmware command of its own, so it is read when it may have changed.
	rate        rdma.Rate
	hasRate     bool
	rateAt      time.Time
	status      rdma.Status
	retrainings uint64

	netdev *collect.Source
}

func (p *port) newLink() *collect.Source {
	r := &linkReader{port: p, reader: p.rdma.Port(p.number)}
	source := p.source("state", &p.lanes.link, r.read)
	source.Close = r.reader.Close
	return source
}

func (r *linkReader) read(out *collect.Output) error {
	labels := r.labels(out)
	status, err := r.reader.Status()
	out.Begin(nil, "state")
	out.Fail(err)
	if status.State >= 0 {
		out.Level(r.up, labels, collect.Flag(status.State == rdma.StateActive))
		out.Level(r.state, labels, uint64(status.State))
	}
	if status.PhysicalState >= 0 {
		out.Level(r.physicalState, labels, uint64(status.PhysicalState))
	}
	if r.Wants(r.speed, r.portInfo) {
		r.readRate(out, status)
	}
	if r.hasRate {
		out.Level(r.speed, labels, r.rate.BitsPerSecond/8)
	}
	if r.Wants(r.portInfo) && (err == nil || r.hasRate || status.State >= 0) {
		info := labels.Text(semconv.LinkLayerKey, status.LinkLayer).Text(semconv.InterfaceKey, status.Netdev)
		if r.hasRate && r.rate.Lanes > 0 {
			info = info.Int(semconv.LinkWidthKey, r.rate.Lanes)
		}
		if r.representor {
			info = info.Bool(semconv.RepresentorKey, true)
		}
		out.Level(r.portInfo, info, 1)
	}
	if err != nil && status.Netdev == "" {
		status.Netdev, status.NetdevElsewhere = r.status.Netdev, r.status.NetdevElsewhere
	}
	r.addNetdev(out, status)
	r.status = status
	return nil
}

func (r *linkReader) readRate(out *collect.Output, status rdma.Status) {
	retrainings := r.port.retrainings.Load()
	if !r.hasRate || status != r.status || retrainings != r.retrainings {
		r.rateAt = time.Time{}
	}
	if r.retrainings = retrainings; r.due(&r.rateAt) {
		var err error
		r.rate, err = r.reader.Rate()
		r.hasRate = err == nil
		out.Fail(err)
	}
}

var errNetdevElsewhere = fault.Absent("ethtool statistics", "a port's netdev is in another network namespace", "run in the host's (hostNetwork), or leave out the ethtool family")

func (r *linkReader) addNetdev(out *collect.Output, status rdma.Status) {
	needsTraffic := r.lacksTraffic.Load()
	standsIn := needsTraffic && r.driver == mlx5
	// On a virtual function under load the call is known to block, with the RTNL lock held.
	eligible := status.Netdev != "" && status.LinkLayer != "InfiniBand" && !r.representor && (!r.virtual || r.UnsafeReads)
	if eligible && status.NetdevElsewhere && r.wantsStatistics {
		out.Note(errNetdevElsewhere)
	}
	usable := eligible && !status.NetdevElsewhere
	if needsTraffic && (!usable || !standsIn) {
		out.Note(errNoCounters)
	}
	if status.Netdev != r.status.Netdev {
		r.netdev = nil
	}
	if usable && (r.wantsStatistics || standsIn) {
		if r.netdev == nil {
			r.netdev = r.newNetdev(status.Netdev)
		}
		out.Child(r.netdev)
	}
}
