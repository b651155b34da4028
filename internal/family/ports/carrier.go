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
	// members has an element for each of carrier.Members.
	members []memberSources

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

// memberSources has the sources of one member. Each field is nil until it is needed.
type memberSources struct {
	// id is that of the netdev for which they were made.
	id         uint64
	statistics *collect.Source
	seldom     []*collect.Source
	qos        *collect.Source
}

func (p *port) newCarrier(carrier topology.Carrier, portRate rdma.Rate) *collect.Source {
	r := &carrierReader{
		port:     p,
		carrier:  carrier,
		portRate: portRate,
		members:  make([]memberSources, len(carrier.Members)),
	}
	// The key does not name the netdev, so that a member's series go on when it joins or leaves a bond.
	return p.newSecondarySource("speed of its netdev", r.read)
}

// wantsMembers reports whether the members' statistics are to be read, for their own sake or for the port's traffic.
func (p *port) wantsMembers() bool {
	return p.wantsStatistics || (p.driver == mlx5 && p.lacksTraffic.Load())
}

func (r *carrierReader) read(out *collect.Output) error {
	linkChanged := r.updateLinkState()
	if r.Wants(r.metrics.speed, r.metrics.memberSpeed) {
		out.Begin(nil, "speed")
		out.Fail(r.refreshSpeeds(linkChanged))
		r.reportSpeeds(out)
	}
	if r.wantsMembers() || r.wantsEthernet() {
		r.addMembers(out, linkChanged)
	}
	return nil
}

// refreshSpeeds reads the speeds if a link has changed since the last read, or if they are old.
func (r *carrierReader) refreshSpeeds(linkChanged bool) error {
	if !linkChanged && !r.isCostlyRefreshDue(&r.speedTimer) {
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
	r.reportPortSpeed(out, labels, r.speed)
	for i, speed := range r.memberSpeeds {
		reportSpeed(out, r.metrics.memberSpeed, labels.Text(semconv.InterfaceKey, r.carrier.Members[i]), speed)
	}
}

// addMembers names the sources of each member as children. A netdev that has been made anew under its old name gets
// new ones. So do those that are read seldom when a link has changed, which has them read at once.
func (r *carrierReader) addMembers(out *collect.Output, linkChanged bool) {
	round := r.qosRound.Load()
	isCommonRead := r.lastQoSRound != round
	r.lastQoSRound = round
	if linkChanged {
		r.expireStatistics(r.carrier.Members)
	}
	for i, netdev := range r.carrier.Members {
		member := &r.members[i]
		if id := ethtool.ID(r.host, netdev); id != member.id {
			*member = memberSources{id: id}
		}
		if r.wantsMembers() {
			if member.statistics == nil {
				member.statistics = r.newMember(netdev, member.id, r.carrier.IsBond())
			}
			out.Child(member.statistics)
		}
		if r.wantsEthernet() && (member.seldom == nil || linkChanged) {
			member.seldom = r.newEthernetSources(netdev, member.id)
		}
		for _, source := range member.seldom {
			out.Child(source)
		}
		if r.wantsEthernet() && r.Wants(r.metrics.qos) {
			if member.qos == nil || linkChanged || isCommonRead {
				member.qos = r.newQoS(netdev, isCommonRead)
			}
			out.Child(member.qos)
		}
	}
}
