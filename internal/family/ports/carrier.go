package ports

import (
	"bytes"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// carrierReader reads the speed of the netdev that carries an Ethernet port's traffic. Its children read the statistics
// of that netdev's members: those of a bond, or else the netdev itself.
//
// The port's own rate will not do for the speed. It is only the nearest of InfiniBand's speeds (ib_get_eth_speed in
// core/verbs.c), and on a bond it is that of one member.
type carrierReader struct {
	*port
	carrier  topology.Carrier
	portRate rdma.Rate
	// memberSources has an element for each of carrier.Members, which is nil until it is needed.
	memberSources []*collect.Source

	// The speeds are in bits a second, and memberSpeeds is empty but for a bond. A speed costs the RTNL lock and
	// several firmware commands, so it is read only when it may have changed.
	speed        uint64
	memberSpeeds []uint64
	speedTimer   refreshTimer

	// linkState is made of values that are cheap to read, and that change when a speed does. nextLinkState is the
	// buffer for the next read, which saves an allocation.
	linkState     []byte
	nextLinkState []byte
}

func (p *port) newCarrier(carrier topology.Carrier, portRate rdma.Rate) *collect.Source {
	r := &carrierReader{
		port:          p,
		carrier:       carrier,
		portRate:      portRate,
		memberSources: make([]*collect.Source, len(carrier.Members)),
	}
	// The key does not name the netdev, so that a member's series go on when it joins or leaves a bond.
	return p.newSecondarySource("speed of its netdev", r.read)
}

// wantsMembers reports whether the members' statistics are to be read, for their own sake or for the port's traffic.
func (p *port) wantsMembers() bool {
	return p.wantsStatistics || (p.driver == mlx5 && p.lacksTraffic.Load())
}

func (r *carrierReader) read(out *collect.Output) error {
	if r.Wants(r.metrics.speed, r.metrics.memberSpeed) {
		out.Begin(nil, "speed")
		out.Fail(r.refreshSpeeds())
		r.reportSpeeds(out)
	}
	if r.wantsMembers() {
		r.addMembers(out)
	}
	return nil
}

// refreshSpeeds reads the speeds if a link has changed since the last read, or if they are old.
func (r *carrierReader) refreshSpeeds() error {
	linkChanged := r.updateLinkState()
	if !linkChanged && !r.speedTimer.isDue(r.kernelHost()) {
		return nil
	}
	r.speedTimer.restart()
	err := r.readSpeeds()
	if err != nil {
		r.speedTimer.expire()
	}
	return err
}

func (r *carrierReader) updateLinkState() (changed bool) {
	// A firmware that refused the counters may have refused the speed too, so its recovery counts as a change.
	state := strconv.AppendBool(r.nextLinkState[:0], r.firmwareRefuses.Load())
	state = r.carrier.AppendLinkMark(state, r.kernelHost())
	changed = !bytes.Equal(state, r.linkState)
	r.nextLinkState = r.linkState
	r.linkState = state
	return changed
}

func (r *carrierReader) readSpeeds() error {
	var errs fault.List
	// Most copies of sysfs lack the netdevs, and so their file speed.
	readSpeed := func(netdev string, ifAbsent uint64) uint64 {
		speed, err := topology.Speed(r.kernelHost(), netdev)
		if fault.IsAbsent(err) {
			return ifAbsent
		}
		errs.Add(err)
		return speed
	}
	r.speed = readSpeed(r.carrier.Name, r.portRate.BitsPerSecond)
	r.memberSpeeds = r.memberSpeeds[:0]
	if r.carrier.IsBond() && r.Wants(r.metrics.memberSpeed) {
		for _, member := range r.carrier.Members {
			r.memberSpeeds = append(r.memberSpeeds, readSpeed(member, 0))
		}
	}
	return errs.Err()
}

func (r *carrierReader) reportSpeeds(out *collect.Output) {
	labels := r.labels(out)
	reportSpeed(out, r.metrics.speed, labels, r.speed)
	for i, speed := range r.memberSpeeds {
		reportSpeed(out, r.metrics.memberSpeed, labels.Text(semconv.InterfaceKey, r.carrier.Members[i]), speed)
	}
}

// addMembers names a child for each member. A netdev that has been made anew under its old name gets a new source.
func (r *carrierReader) addMembers(out *collect.Output) {
	for i, netdev := range r.carrier.Members {
		id := ethtool.ID(r.host, netdev)
		if r.memberSources[i] == nil || r.memberSources[i].Identity.Registration != id {
			r.memberSources[i] = r.newMember(netdev, id, r.carrier.IsBond())
		}
		out.Child(r.memberSources[i])
	}
}
