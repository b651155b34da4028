package checks

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// valuesOf returns the values that the active ports have of a metric.
func valuesOf(s *check.Snapshot, name string) map[*check.Port]int64 {
	values := map[*check.Port]int64{}
	s.EachOfPort(name, func(port *check.Port, p *snapshot.Point) {
		if port.IsActive() {
			values[port] = p.Int
		}
	})
	return values
}

// isIn selects the ports that have a value.
func isIn[V any](values map[*check.Port]V) predicate {
	return func(p *check.Port) bool {
		_, found := values[p]
		return found
	}
}

// checkAddresses only warns if a port's peers have no address either. That is how a host looks whose pods or
// virtual functions get the addresses, and a card that serves for management needs none.
func checkAddresses(s *check.Snapshot, r check.Reporter) {
	addresses := valuesOf(s, semconv.PortAddressCount)
	hasAddress := func(p *check.Port) bool { return addresses[p] > 0 }
	for p := range portsWhere(s, isIn(addresses)) {
		if hasAddress(p) {
			continue
		}
		const remedy = "give its netdev the IP address that it should have; see 'ip address' and the host's network settings"
		k := kindOf(s, p)
		usual := k.usualPort(isIn(addresses), func(a, b *check.Port) bool { return hasAddress(a) == hasAddress(b) })
		switch {
		case usual != nil:
			r.Report(check.Failed, p.Place, remedy, "has no IP address for RoCE, unlike most of its kind")
		case k.isMain(s):
			r.Report(check.Warning, p.Place, remedy, "has no IP address for RoCE")
		}
	}
}

// roceMTU returns the largest of RoCE's packet sizes that fits into a netdev's MTU (iboe_get_mtu in include/rdma/ib_addr.h).
func roceMTU(netdevMTU int64) int64 {
	const headers, largest = 96, 4096
	size := int64(largest)
	for size > 0 && size > netdevMTU-headers {
		size /= 2
	}
	return size
}

// checkMTUs fails only an MTU that makes RoCE's packets smaller. 9000 beside 9216 changes nothing for them, and neither
// does a larger one, since a connection uses the smaller of its two ends'.
func checkMTUs(s *check.Snapshot, r check.Reporter) {
	mtus := valuesOf(s, semconv.PortMTU)
	for p := range portsWhere(s, isIn(mtus)) {
		usual := kindOf(s, p).usualPort(isIn(mtus), func(a, b *check.Port) bool { return mtus[a] == mtus[b] })
		if usual == nil {
			continue
		}
		status := check.Warning
		if roceMTU(mtus[p]) < roceMTU(mtus[usual]) {
			status = check.Failed
		}
		r.Report(status, p.Place, "set the MTU of "+p.Netdev+" like that of "+usual.Netdev,
			"%s has an MTU of %d, where most of its kind have %d", p.Netdev, mtus[p], mtus[usual])
	}
}

func checkPFC(s *check.Snapshot, r check.Reporter) {
	checkQoS(s, r, semconv.PFCPrioritiesKey, "PFC priorities", "dcb pfc show dev NETDEV")
}

func checkTrust(s *check.Snapshot, r check.Reporter) {
	checkQoS(s, r, semconv.TrustKey, "trust", "dcb app show dev NETDEV")
}

// checkQoS compares one attribute of rdma.port.qos.info.
func checkQoS(s *check.Snapshot, r check.Reporter, key attribute.Key, setting, command string) {
	values := map[*check.Port]string{}
	s.EachOfPort(semconv.PortQoSInfo, func(port *check.Port, p *snapshot.Point) {
		value := p.Attribute(key)
		if !port.IsActive() || value == "" {
			return
		}
		switch {
		case values[port] == "":
			values[port] = value
		case values[port] != value:
			values[port] += " and " + value // The members of its bond differ.
		}
	})
	for p := range portsWhere(s, isIn(values)) {
		usual := kindOf(s, p).usualPort(isIn(values), func(a, b *check.Port) bool { return values[a] == values[b] })
		if usual != nil {
			r.Report(check.Failed, p.Place, "set "+p.Netdev+" up like "+usual.Netdev+"; compare them with '"+command+"'",
				"%s has %s %s, where most of its kind have %s", p.Netdev, setting, values[p], values[usual])
		}
	}
}
