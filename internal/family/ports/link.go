package ports

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// linkReader reads a port's state. It has a lane of its own because Ethernet drivers take the RTNL lock for
// it, which any netdev on the host can hold for ever; the counters do not need that lock.
type linkReader struct {
	*port
	reader *rdma.Port

	// status is that of the last read. Its netdev is the last that was known.
	status rdma.Status
	// carrier is empty while the port has no netdev that can be seen.
	carrier topology.Carrier

	// The rate costs as many firmware commands as the state, so it is read when it may have changed. It is zero if unknown.
	rate        rdma.Rate
	rateAt      time.Time
	retrainings uint64

	carrierSource *collect.Source
}

func (p *port) newLink(access schedule.Access) *collect.Source {
	r := &linkReader{port: p, reader: p.rdma.Port(p.Number)}
	source := p.source("state", schedule.Settings{Lane: &p.queues.link, Gate: &p.queues.gate, Access: access}, r.read)
	source.Close = r.reader.Close
	return source
}

// The kernel's numbers for a port without a link.
const (
	stateDown       = 1
	physicalPolling = 2
)

func (r *linkReader) read(out *collect.Output) error {
	out.Begin(nil, "state")
	status, err := r.reader.Status()
	out.Fail(err)
	if err == nil && r.Role != topology.Plain && attachmentOf(r.Number, status) != r.attachment {
		r.portsChanged.Store(true)
	}
	if err != nil && status.Netdev == "" {
		status.Netdev, status.NetdevElsewhere = r.status.Netdev, r.status.NetdevElsewhere
	}
	oldCarrier, oldRate := r.carrier, r.rate
	r.findCarrier(out, status)

	// Some drivers call a port active as soon as its netdev has been set up, with or without a link. mlx5 does not.
	if status.State == rdma.StateActive && r.driver != mlx5 && r.carrier.Name != "" && r.carrier.IsDown(r.kernelHost()) {
		status.State, status.PhysicalState = stateDown, physicalPolling
	}
	if r.Wants(r.speed, r.portInfo) && r.Role != topology.Unused {
		r.readRate(out, status)
	}

	labels := r.labels(out)
	r.reportState(out, labels, status)
	if r.Wants(r.portInfo) && (err == nil || r.rate != rdma.Rate{} || status.State >= 0) {
		r.reportInfo(out, labels, status)
	}
	if status != r.status || r.rate != oldRate || !r.carrier.Equal(oldCarrier) {
		r.carrierSource = nil // a new one reads the speed anew, and carries the series on
	}
	r.status = status
	r.addCarrier(out, labels)
	return nil
}

func (r *linkReader) findCarrier(out *collect.Output, status rdma.Status) {
	if status.Netdev == "" || status.NetdevElsewhere || status.LinkLayer == "InfiniBand" || !r.Role.IsPhysical() {
		r.carrier = topology.Carrier{}
		return
	}
	carrier, err := topology.FindCarrier(r.kernelHost(), r.rdma.Name(), status.Netdev, r.onlyPort)
	out.Fail(err)
	if err == nil { // a passing failure must not end the members' series
		r.carrier = carrier
	}
}

func (r *linkReader) readRate(out *collect.Output, status rdma.Status) {
	retrainings := r.port.retrainings.Load()
	if status != r.status || retrainings != r.retrainings {
		r.rateAt = time.Time{}
	}
	r.retrainings = retrainings
	if !r.due(&r.rateAt) {
		return
	}
	var err error
	r.rate, err = r.reader.Rate()
	out.Fail(err)
	if err != nil && !fault.IsAbsent(err) {
		r.rateAt = time.Time{}
	}
}

func (r *linkReader) reportState(out *collect.Output, labels *collect.Labels, status rdma.Status) {
	if status.State >= 0 {
		out.Flag(r.up, labels, status.State == rdma.StateActive)
		out.Level(r.state, labels, uint64(status.State))
	}
	if status.PhysicalState >= 0 {
		out.Level(r.physicalState, labels, uint64(status.PhysicalState))
	}
}

func (r *linkReader) reportInfo(out *collect.Output, labels *collect.Labels, status rdma.Status) {
	netdev := status.Netdev
	if r.carrier.Name != "" {
		netdev = r.carrier.Name
	}
	labels = labels.Text(semconv.LinkLayerKey, status.LinkLayer).Text(semconv.InterfaceKey, netdev)
	if r.rate.Lanes > 0 {
		labels = labels.Int(semconv.LinkWidthKey, r.rate.Lanes)
	}
	if r.Role == topology.Representor || r.Role == topology.Unused {
		labels = labels.Bool(semconv.RepresentorKey, true)
	}
	out.Level(r.portInfo, labels, 1)
}

// addCarrier leaves the speed and the statistics to the carrier's source if there can be one, and otherwise reports the rate.
func (r *linkReader) addCarrier(out *collect.Output, labels *collect.Labels) {
	// On a virtual function under load an ethtool call is known to block, with the RTNL lock held.
	mayAsk := !r.virtual || r.UnsafeReads
	if r.status.NetdevElsewhere && r.Role.IsPhysical() && mayAsk && r.wantsStatistics {
		out.Note(errNetdevElsewhere)
	}
	usable := r.carrier.Name != "" && mayAsk
	if r.lacksTraffic.Load() && (!usable || r.driver != mlx5) {
		out.Note(errNoCounters)
	}
	if !usable {
		reportSpeed(out, r.speed, labels, r.rate.BitsPerSecond)
		return
	}
	if !r.Wants(r.speed, r.memberSpeed) && !r.wantsMembers() {
		return
	}
	if r.carrierSource == nil {
		r.carrierSource = r.newCarrier(r.carrier, r.rate)
	}
	out.Child(r.carrierSource)
}

// reportSpeed takes 0 for a speed that is not known.
func reportSpeed(out *collect.Output, metric *collect.Metric, labels *collect.Labels, bitsPerSecond uint64) {
	if bitsPerSecond > 0 {
		out.Level(metric, labels, bitsPerSecond/8)
	}
}
