package ports

import (
	"cmp"
	"errors"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// linkReader reads a port's state and rate, and finds the netdev that carries its traffic.
//
// It is in another lane than the counters. Many Ethernet drivers take the RTNL lock to give the state (ib_get_eth_speed
// in core/verbs.c), and any netdev on the host can hold that lock for ever. The counters do not need it.
type linkReader struct {
	*port
	reader       *rdma.Port
	statusReader statusReader

	// status is that of the last read. Its netdev is the last that was known.
	status rdma.Status
	// carrier is empty while the port has no Ethernet netdev that can be seen.
	carrier topology.Carrier

	// rate is zero if it is not known. It costs as many firmware commands as the state, so it is read only when it may
	// have changed. lastRetrainings is the port's count at the last read.
	rate            rdma.Rate
	rateTimer       refreshTimer
	lastRetrainings uint64

	addresses   addressReader
	netdevFiles netdevFiles

	// These are its children, each nil if it has yet to be made.
	carrierSource *collect.Source
	ipoibSource   *collect.Source
	ipoibTimer    refreshTimer
	neighbors     neighborSources
}

func (p *port) newLink(access schedule.Access) *collect.Source {
	r := &linkReader{port: p, reader: p.rdma.Port(p.Number), addresses: addressReader{port: p}}
	r.statusReader = statusReader{port: p, reader: r.reader}
	settings := schedule.Settings{Lane: &p.lanes.link, Gate: &p.lanes.gate, Access: access}
	source := p.newPortSource("state", settings, r.read)
	source.Schedule.WaitsForOthers = p.driver != mlx5 // mlx5 takes no lock for it, so only its firmware can hold the read up.
	source.Close = r.close
	return source
}

func (r *linkReader) close() {
	r.reader.Close()
	r.addresses.close()
	r.netdevFiles.close()
}

func (r *linkReader) read(out *collect.Output) error {
	lastCarrier := r.carrier
	lastRate := r.rate

	out.Begin(nil, "state")
	result, err := r.readStatus()
	status := result.Status
	out.Fail(err)
	out.Fail(r.findCarrier(status))
	if r.isActiveWithoutLink(status) {
		status.State = rdma.StateDown
		status.PhysicalState = rdma.PhysicalStatePolling
	}
	hadStatus := r.status != rdma.Status{}
	if result.markChanged || hadStatus && status != r.status {
		r.readErrorsAgain(out)
	}
	retrainings := r.retrainings.Load()
	linkChanged := status != r.status || retrainings != r.lastRetrainings
	r.lastRetrainings = retrainings
	if r.Wants(r.metrics.speed, r.metrics.portInfo) && r.Role != topology.Unused {
		out.Fail(r.refreshRate(status, linkChanged))
	}

	if status != r.status || r.rate != lastRate || !r.carrier.Equal(lastCarrier) {
		// A new source reads the speed at once. It has the old one's key, and so carries its series on.
		r.carrierSource = nil
	}
	if !r.carrier.Equal(lastCarrier) {
		r.netdevFiles.close()
		r.netdevFiles = r.openNetdevFiles(r.carrier)
	}
	r.status = status
	r.isDown.Store(status.State == rdma.StateDown)

	labels := r.labels(out)
	gotAnyAnswer := err == nil || status.State != rdma.StateUnknown || r.rate != (rdma.Rate{})
	if gotAnyAnswer && r.Wants(r.metrics.portInfo) {
		r.reportInfo(out, labels)
	}
	if gotAnyAnswer && r.Role.IsPhysical() && r.Wants(r.metrics.address, r.metrics.addressCount) {
		r.addresses.read(out, labels, status, linkChanged)
	}
	r.netdevFiles.report(out, &r.metrics, labels)
	r.noteMissingStatistics(out)
	r.addIPoIB(out, linkChanged)
	r.addNeighbors(out)
	if r.canAskCarrier() {
		r.addCarrier(out)
	} else {
		r.reportPortSpeed(out, labels, r.rate.BitsPerSecond)
	}
	if result.isOld {
		out.BeginRepeated("state", r.statusReader.readAt)
	}
	r.reportState(out, labels)
	return nil
}

// readErrorsAgain is called when the link has changed. If the port's counters have just left files for the next slow
// round, they are read once more in this collection, because those files may tell why.
func (r *linkReader) readErrorsAgain(out *collect.Output) {
	if r.filesWereRepeated.Load() {
		r.filesOutdated.Store(true)
		out.RepeatParent()
	}
}

// readStatus returns as much of the status as could be read. If a port of an embedded switch has something else
// behind it than before, it has the roles decided again.
func (r *linkReader) readStatus() (statusResult, error) {
	status, err := r.statusReader.read()
	if err == nil && r.Role != topology.Plain && attachmentOf(r.Number, status.Status) != r.attachment {
		r.rolesOutdated.Store(true)
	}
	if err != nil && status.Netdev == "" {
		// One failed read must not end the series of the netdev.
		status.Netdev = r.status.Netdev
		status.NetdevElsewhere = r.status.NetdevElsewhere
	}
	return status, err
}

// findCarrier sets r.carrier. After a failure the last one stays, so that the series of its members do not end.
func (r *linkReader) findCarrier(status rdma.Status) error {
	hasEthernetNetdev := status.Netdev != "" && !status.NetdevElsewhere && status.LinkLayer != "InfiniBand"
	if !hasEthernetNetdev || !r.Role.IsPhysical() {
		r.carrier = topology.Carrier{}
		return nil
	}
	carrier, err := topology.FindCarrier(r.kernelHost(), r.rdma.Name(), status.Netdev, r.onlyPort)
	if err != nil {
		return err
	}
	r.carrier = carrier
	return nil
}

// isActiveWithoutLink reports whether the driver calls the port active although its netdev has no link. Some drivers
// do so as soon as the netdev has been set up. mlx5 does not (mlx5_query_port_roce in hw/mlx5/main.c).
func (r *linkReader) isActiveWithoutLink(status rdma.Status) bool {
	if status.State != rdma.StateActive || r.driver == mlx5 || r.carrier.Name == "" {
		return false
	}
	return r.carrier.IsDown(r.kernelHost())
}

// refreshRate reads the rate if the link has changed since the last read, or if the rate is old.
func (r *linkReader) refreshRate(status rdma.Status, linkChanged bool) error {
	if !linkChanged && !r.isCostlyRefreshDue(&r.rateTimer) {
		return nil
	}
	r.rateTimer.restart()
	rate, err := r.reader.Rate()
	r.rate = rate
	// The kernel refuses to show a speed that it does not know (rate_show in core/sysfs.c), as without a cable.
	if status.State == rdma.StateDown && errors.Is(err, syscall.EINVAL) {
		return nil
	}
	if err != nil && !fault.IsAbsent(err) {
		r.rateTimer.expire()
	}
	return err
}

func (r *linkReader) reportState(out *collect.Output, labels *collect.Labels) {
	if r.status.State != rdma.StateUnknown {
		out.Flag(r.metrics.up, labels, r.status.State == rdma.StateActive)
		out.Level(r.metrics.state, labels, uint64(r.status.State))
	}
	if r.status.PhysicalState != rdma.StateUnknown {
		out.Level(r.metrics.physicalState, labels, uint64(r.status.PhysicalState))
	}
}

func (r *linkReader) reportInfo(out *collect.Output, labels *collect.Labels) {
	// Where the kernel names a member of a bond, the carrier is the bond itself.
	netdev := cmp.Or(r.carrier.Name, r.status.Netdev)
	labels = labels.Text(semconv.LinkLayerKey, r.status.LinkLayer).Text(semconv.InterfaceKey, netdev)
	if r.rate.Lanes > 0 {
		labels = labels.Int(semconv.LinkWidthKey, r.rate.Lanes)
	}
	if r.Role == topology.Representor || r.Role == topology.Unused {
		labels = labels.Bool(semconv.RepresentorKey, true)
	}
	out.Level(r.metrics.portInfo, labels, 1)
}

// mayAskNetdev is false for a virtual function, unless unsafe reads are allowed. Under load, an ethtool call on one is
// known to block while it holds the RTNL lock.
func (r *linkReader) mayAskNetdev() bool { return !r.virtual || r.UnsafeReads }

// canAskCarrier reports whether the port's speed and statistics can come from its netdev. If not, its rate has to do.
func (r *linkReader) canAskCarrier() bool { return r.carrier.Name != "" && r.mayAskNetdev() }

// noteMissingStatistics says why there are no ethtool statistics, where they are wanted or the port's traffic needs them.
func (r *linkReader) noteMissingStatistics(out *collect.Output) {
	if r.wantsStatistics && r.status.NetdevElsewhere && r.Role.IsPhysical() && r.mayAskNetdev() {
		out.Note(errNetdevElsewhere)
	}
	// Only mlx5 counts RDMA traffic among its netdev's statistics.
	netdevMayGiveTraffic := r.driver == mlx5 && r.canAskCarrier()
	if r.lacksTraffic.Load() && !netdevMayGiveTraffic {
		out.Note(errNoCounters)
	}
}

// addCarrier names the source of the netdev's speed and statistics as a child, if either is wanted.
func (r *linkReader) addCarrier(out *collect.Output) {
	if !r.Wants(r.metrics.speed, r.metrics.memberSpeed) && !r.wantsMembers() && !r.wantsEthernet() {
		return
	}
	if r.carrierSource == nil {
		r.carrierSource = r.newCarrier(r.carrier, r.rate)
	}
	out.Child(r.carrierSource)
}

// reportSpeed reports a speed in bytes a second. A speed of 0 is one that is not known, and gives no point.
func reportSpeed(out *collect.Output, metric *collect.Metric, labels *collect.Labels, bitsPerSecond uint64) {
	if bitsPerSecond > 0 {
		out.Level(metric, labels, bitsPerSecond/8)
	}
}
