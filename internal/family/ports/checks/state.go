package checks

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// downMetrics are those that say more about a link that is down.
var downMetrics = []string{semconv.PortPhysicalState, semconv.PortLinkDownInfo}

func checkDownPorts(s *check.Snapshot, r check.Reporter) {
	for p := range portsWhere(s, (*check.Port).IsDown) {
		if isUnusuallyDown(s, p) {
			reason, remedy := explainDown(s, p)
			r.Report(check.Failed, p.Place, remedy, "is down%s, unlike most of its kind", reason)
		} else if isDeadCardOfFabric(s, p) {
			checkFabric(s, p, r)
		}
	}
}

// isDeadCardOfFabric reports whether a port is the first of a card that is there for the jobs, and has no link at all.
func isDeadCardOfFabric(s *check.Snapshot, port *check.Port) bool {
	k := kindOf(s, port)
	return isFirstOfCard(port) && k.count(func(p *check.Port) bool { return isSameCard(p, port) && !p.IsDown() }) == 0 && k.isFabric(s)
}

// checkFabric finds what a comparison cannot: that most or all of the cards for the jobs are down, while a port for
// storage or management is up. Some sites cable only a few of those cards, so it fails a host only if all are down.
func checkFabric(s *check.Snapshot, dead *check.Port, r check.Reporter) {
	// The checks expected_ports and no_active_port report these two cases.
	if s.Env.Expected.Ports > 0 || !hasActivePort(s) {
		return
	}
	k := kindOf(s, dead)
	reason, remedy := explainDown(s, dead)
	alive := k.count(func(p *check.Port) bool { return !p.IsDown() })
	switch {
	case alive == 0:
		r.Report(check.Failed, dead.Place, "see whether their switches are up; "+remedy, "is down%s, and so are all of its kind", reason)
	case 2*alive < k.count(isFirstOfCard):
		r.Report(check.Warning, dead.Place, remedy+"; if that is meant, give --expected-ports", "is down%s, and so are most of its kind", reason)
	}
}

func hasLink(p *check.Port) bool { return p.IsActive() || p.IsStarting() }

// isUnusuallyDown tells a port that has lost its link from one that has no cable on purpose.
func isUnusuallyDown(s *check.Snapshot, down *check.Port) bool {
	k := kindOf(s, down)
	if k.meetsExpectation(s) {
		return false
	}
	// If a card is cabled only in part, it is usually its first port that has the cable.
	mostHaveLinks := 2*k.count(hasLink) > k.count(func(p *check.Port) bool { return hasLink(p) || p.IsDown() })
	if mostHaveLinks && (isFirstOfCard(down) || k.isOneCard()) {
		return true
	}
	if !k.mostCardsHaveMoreLinks() {
		return false
	}
	// The card has a link too few. We blame this port, unless the other cards show that the cable belongs in another one.
	isUsuallyCabled := func(port *check.Port) bool {
		inPosition := func(p *check.Port) bool { return isSamePosition(p, port) }
		return 2*k.count(func(p *check.Port) bool { return inPosition(p) && hasLink(p) }) > k.count(inPosition)
	}
	return isUsuallyCabled(down) || k.count(func(p *check.Port) bool { return isSameCard(p, down) && p.IsDown() && isUsuallyCabled(p) }) == 0
}

// mostCardsHaveMoreLinks compares the sample's card with the others. It counts links by card, so that it does not matter
// which of a card's ports has the cable. A port that is missing, or whose state is not known, may have a link or not.
// So another card has more only if it also has fewer ports without one.
func (k kind) mostCardsHaveMoreLinks() bool {
	type tally struct{ links, others int }
	cards := map[string]tally{}
	for p := range k.all {
		card := cards[p.Adapter.Card()]
		if hasLink(p) || isSameCard(p, k.sample) && !p.IsDown() {
			card.links++
		} else {
			card.others++
		}
		cards[p.Adapter.Card()] = card
	}
	own := cards[k.sample.Adapter.Card()]
	cardsWithMore := 0
	for _, card := range cards {
		if card.links > own.links && card.others < own.others {
			cardsWithMore++
		}
	}
	return 2*cardsWithMore > len(cards)
}

// explainDown returns what is known of why a port is down, in brackets and after a space, and what to do.
func explainDown(s *check.Snapshot, port *check.Port) (reason, remedy string) {
	remedy = "check its cable, its module and the switch's port"
	if port.Netdev != "" {
		remedy += ", and that " + port.Netdev + " is set up"
	}
	reason = linkDownReason(s, port, "")
	if reason != "" {
		return reason, remedy
	}
	s.EachOfPort(semconv.PortPhysicalState, func(at *check.Port, p *snapshot.Point) {
		// An Ethernet driver makes the physical state up from the netdev's.
		if at == port && port.LinkLayer == "InfiniBand" && p.Int == rdma.PhysicalStateDisabled {
			reason = " (disabled)"
			remedy = "find out who has disabled it; a missing or unsupported cable can do that too"
		}
	})
	return reason, remedy
}

// linkDownReason returns what the driver says of a member of a port, or of any member if netdev is empty.
func linkDownReason(s *check.Snapshot, port *check.Port, netdev string) (reason string) {
	s.EachOfPort(semconv.PortLinkDownInfo, func(at *check.Port, p *snapshot.Point) {
		if at == port && (netdev == "" || p.Attribute(semconv.InterfaceKey) == netdev) {
			reason = " (" + strings.ReplaceAll(p.Attribute(semconv.LinkDownReasonKey), "_", " ") + ")"
		}
	})
	return reason
}

// checkStartingPorts needs no comparison: such a port has a link, so somebody has given it a cable.
func checkStartingPorts(s *check.Snapshot, r check.Reporter) {
	for p := range portsWhere(s, (*check.Port).IsStarting) {
		if kindOf(s, p).meetsExpectation(s) {
			continue
		}
		state := "INIT"
		if p.State == rdma.StateArmed {
			state = "ARMED"
		}
		r.Report(check.Failed, p.Place, "see whether a subnet manager runs on its fabric, and what its log says of the port",
			"has a link, but is in state %s: no subnet manager has made it active", state)
	}
}

// hasActivePort counts virtual functions too, since they are all that a container may have.
func hasActivePort(s *check.Snapshot) bool {
	return slices.ContainsFunc(s.Ports, func(p check.Port) bool { return p.IsActive() })
}

func checkAnyPortIsActive(s *check.Snapshot, r check.Reporter) {
	if !s.Complete || hasActivePort(s) {
		return
	}
	for p := range portsWhere(s, (*check.Port).IsDown) {
		reason, remedy := explainDown(s, p)
		r.Report(check.Failed, p.Place, remedy, "is down%s, and no other port is active", reason)
	}
	switch {
	case anyPort(s, func(p *check.Port) bool { return p.IsDown() || p.IsStarting() }):
		// Those ports have findings of their own, from the loop above or from port_init.
	case filtersLeaveNoDevice(s):
		r.Report(check.Unknown, check.Place{}, "compare --devices and --without-devices with 'rdma dev'", "the host has RDMA devices, but the filters leave out all of them")
	default:
		r.Report(check.Failed, check.Place{}, "see whether lspci lists the adapters and their driver is loaded; 'otelrdma doctor' says what was looked for",
			"no active RDMA port was found")
	}
}

// filtersLeaveNoDevice tells a mistyped pattern from a host without devices. On such a host the list of devices is
// absent, so its reader is not up.
func filtersLeaveNoDevice(s *check.Snapshot) bool {
	hasFilter := len(s.Env.Devices.Include)+len(s.Env.Devices.Exclude) > 0
	isList := func(status collect.Status) bool {
		return status.Family == semconv.FamilyPort && status.Device == "" && status.Up
	}
	return hasFilter && len(s.Devices) == 0 && slices.ContainsFunc(s.Statuses, isList)
}

func checkLostPorts(s *check.Snapshot, since *check.Baseline, r check.Reporter) {
	for _, was := range since.ActivePorts {
		// A device that has been renamed is still the same.
		index := slices.IndexFunc(s.Ports, func(p check.Port) bool {
			isSameDevice := p.Device == was.Device || was.PCIAddress != "" && p.Adapter.PCIAddress == was.PCIAddress
			return isSameDevice && p.Port == was.Port
		})
		status := check.Failed
		if wasManagement(was, since) {
			status = check.Warning
		}
		switch {
		case index < 0 && s.Complete && s.Env.Devices.Allows(was.Device):
			r.Report(status, was.Place, "see whether lspci still lists the adapter, and "+seeKernelLog, "is gone, and was active %s ago", ageOf(since))
		case index >= 0 && s.Ports[index].IsDown():
			port := &s.Ports[index]
			reason, remedy := explainDown(s, port)
			r.Report(status, port.Place, remedy, "is down%s, and was active %s ago", reason, ageOf(since))
		}
	}
}

// checkBondMembers leaves a bond that is down as a whole to the checks of ports.
func checkBondMembers(s *check.Snapshot, r check.Reporter) {
	s.EachOfPort(semconv.PortMemberUp, func(port *check.Port, p *snapshot.Point) {
		if p.Int == 0 && port.Physical && port.IsActive() {
			member := p.Attribute(semconv.InterfaceKey)
			r.Report(check.Failed, port.Place, "check the cable, the module and the switch's port of "+member,
				"%s has lost its member %s%s", port.Netdev, member, linkDownReason(s, port, member))
		}
	})
}

// isMemberDown reports whether a member of the port's bond has no link, or whether any has none if netdev is empty.
func isMemberDown(s *check.Snapshot, port *check.Port, netdev string) (down bool) {
	s.EachOfPort(semconv.PortMemberUp, func(at *check.Port, p *snapshot.Point) {
		if at == port && p.Int == 0 && (netdev == "" || p.Attribute(semconv.InterfaceKey) == netdev) {
			down = true
		}
	})
	return down
}
