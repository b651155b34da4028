package ports

import (
	"bytes"
	"strconv"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// carrierReader reads the speed of the netdev that carries an Ethernet port, and lists that netdev's members.
// The port's own rate will not do: it is the nearest of InfiniBand's speeds, and on a bond one member's.
type carrierReader struct {
	*port
	carrier topology.Carrier
	rate    rdma.Rate
	members []*collect.Source

	// The speed costs the RTNL lock and several firmware commands, so it is read when it may have changed.
	bitsPerSecond uint64
	memberSpeeds  []uint64 // of a bond
	speedAt       time.Time
	mark, newMark []byte
}

func (p *port) newCarrier(carrier topology.Carrier, rate rdma.Rate) *collect.Source {
	r := &carrierReader{port: p, carrier: carrier, rate: rate, members: make([]*collect.Source, len(carrier.Members))}
	// The key does not name the netdev, so that a member's series go on when it joins or leaves a bond.
	return p.device.source("speed of its netdev", p.underRTNL(), r.read)
}

// wantsMembers reports whether the members' statistics are to be read, for their own sake or for the port's traffic.
func (p *port) wantsMembers() bool {
	return p.wantsStatistics || p.driver == mlx5 && p.lacksTraffic.Load()
}

func (r *carrierReader) read(out *collect.Output) error {
	if r.Wants(r.speed, r.memberSpeed) {
		out.Begin(nil, "speed")
		out.Fail(r.refreshSpeed())
		labels := r.labels(out)
		reportSpeed(out, r.speed, labels, r.bitsPerSecond)
		for i, bitsPerSecond := range r.memberSpeeds {
			reportSpeed(out, r.memberSpeed, labels.Text(semconv.InterfaceKey, r.carrier.Members[i]), bitsPerSecond)
		}
	}
	if r.wantsMembers() {
		r.addMembers(out)
	}
	return errNothingOfItsOwn
}

// errNothingOfItsOwn keeps a source of the RTNL lane from counting as a reader: while it waits for another device's call to give the
// lock back, its own device is not down.
var errNothingOfItsOwn = fault.Absent("netdev", "it has no counters of its own", "")

func (r *carrierReader) refreshSpeed() error {
	// A firmware that refused may have refused the speed too, so its recovery counts as a change.
	r.newMark = strconv.AppendBool(r.newMark[:0], r.refused.Load())
	r.newMark = r.carrier.AppendLinkMark(r.newMark, r.kernelHost())
	if !bytes.Equal(r.newMark, r.mark) {
		r.mark, r.newMark = r.newMark, r.mark
		r.speedAt = time.Time{}
	}
	if !r.due(&r.speedAt) {
		return nil
	}
	err := r.readSpeed()
	if err != nil {
		r.speedAt = time.Time{}
	}
	return err
}

func (r *carrierReader) readSpeed() error {
	var errs fault.List
	read := func(netdev string, inCopy uint64) uint64 {
		bitsPerSecond, err := topology.Speed(r.kernelHost(), netdev)
		if fault.IsAbsent(err) {
			return inCopy
		}
		errs.Add(err)
		return bitsPerSecond
	}
	r.bitsPerSecond = read(r.carrier.Name, r.rate.BitsPerSecond)
	r.memberSpeeds = r.memberSpeeds[:0]
	if r.carrier.IsBond() && r.Wants(r.memberSpeed) {
		for _, member := range r.carrier.Members {
			r.memberSpeeds = append(r.memberSpeeds, read(member, 0))
		}
	}
	return errs.Err()
}

func (r *carrierReader) addMembers(out *collect.Output) {
	for i, netdev := range r.carrier.Members {
		id := ethtool.ID(r.host, netdev)
		if r.members[i] == nil || r.members[i].Identity.Registration != id {
			r.members[i] = r.newMember(netdev, id, r.carrier.IsBond())
		}
		out.Child(r.members[i])
	}
}
