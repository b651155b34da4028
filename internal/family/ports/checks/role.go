package checks

import (
	"cmp"
	"math"
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
)

// This file tells what a kind of port is for: the jobs, the host's management, or something in between such as storage.

// weight says how likely a kind is to carry the jobs. Each field counts only if those before it are equal.
type weight struct {
	// manyCards is the number of its cards if there are at least minFabricCards, and otherwise 0.
	manyCards int
	// cardsNearGPUs is their number if there are several and they share switches with GPUs, and otherwise 0.
	cardsNearGPUs int
	// fastEnough is the number of its active ports that have the expected speed.
	fastEnough int
	// bandwidth is the sum of its active ports' speeds.
	bandwidth float64
}

// minFabricCards is a number of cards of one kind that a host has only for its jobs, and never for storage or management.
const minFabricCards = 4

func (w weight) compare(other weight) int {
	return cmp.Or(
		cmp.Compare(w.manyCards, other.manyCards),
		cmp.Compare(w.cardsNearGPUs, other.cardsNearGPUs),
		cmp.Compare(w.fastEnough, other.fastEnough),
		cmp.Compare(w.bandwidth, other.bandwidth))
}

// weigh returns the kind's weight. An active port whose speed is not known counts with unknownSpeed.
func (k kind) weigh(s *check.Snapshot, unknownSpeed float64) (w weight) {
	cards := map[string]bool{}
	for p := range k.all {
		cards[p.Adapter.Card()] = true
		if !p.IsActive() {
			continue
		}
		speed := float64(p.Speed)
		if speed == 0 && !isSoftware(p.Adapter) {
			speed = unknownSpeed
		}
		w.bandwidth += speed
		if expected := float64(s.Env.Expected.Speed); expected > 0 && speed >= expected {
			w.fastEnough++
		}
	}
	if len(cards) >= minFabricCards {
		w.manyCards = len(cards)
	}
	if len(cards) > 1 && k.sample.Adapter.NearGPU {
		w.cardsNearGPUs = len(cards)
	}
	return w
}

// isMain reports whether no other kind is more likely to carry the jobs, whatever the speeds that are not known may be.
func (k kind) isMain(s *check.Snapshot) bool {
	own := k.weigh(s, 0)
	for other := range portsWhere(s, func(p *check.Port) bool { return !isSameKind(p, k.sample) }) {
		if kindOf(s, other).weigh(s, math.Inf(1)).compare(own) > 0 {
			return false
		}
	}
	return true
}

// isFabric reports whether the kind's cards alone show that it carries the jobs, so that it needs no link to prove it.
func (k kind) isFabric(s *check.Snapshot) bool {
	w := k.weigh(s, 0)
	return (w.manyCards > 0 || w.cardsNearGPUs > 0) && k.isMain(s)
}

// isManagementSpeed reports whether an Ethernet port is too slow to matter to jobs, compared with the host's fastest port.
func isManagementSpeed(speed, fastest uint64) bool { return speed <= fastest/4 }

// isManagement reports whether a kind has links, and they are slow Ethernet beside the host's fastest.
func (k kind) isManagement(s *check.Snapshot) bool {
	var own, fastest uint64
	for p := range portsWhere(s, (*check.Port).IsActive) {
		fastest = max(fastest, p.Speed)
		if isSameKind(p, k.sample) {
			own = max(own, p.Speed)
		}
	}
	return k.sample.LinkLayer == "Ethernet" && k.count(hasLink) > 0 && isManagementSpeed(own, fastest) && !k.isMain(s)
}

// isUnused reports whether a kind has no link at all, on a host that has something else for its jobs.
func (k kind) isUnused(s *check.Snapshot) bool {
	return k.count(func(p *check.Port) bool { return !p.IsDown() }) == 0 && !k.isMain(s)
}

// isManagementOrUnused reports whether a port, or every port of a device, serves only management or nothing.
func isManagementOrUnused(s *check.Snapshot, at check.Place) bool {
	isThere := func(p *check.Port) bool { return p.Device == at.Device && (at.Port == 0 || p.Port == at.Port) }
	for p := range portsWhere(s, isThere) {
		if k := kindOf(s, p); !k.isManagement(s) && !k.isUnused(s) {
			return false
		}
	}
	return anyPort(s, isThere)
}

// wasManagement goes by the speeds in the baseline, because a port that has lost its link no longer has one.
func wasManagement(port check.ActivePort, since *check.Baseline) bool {
	var fastest uint64
	for _, other := range since.ActivePorts {
		fastest = max(fastest, other.Speed)
	}
	return port.LinkLayer == "Ethernet" && port.Speed > 0 && isManagementSpeed(port.Speed, fastest)
}

// onlyWarnOfManagement makes a check only warn of the ports that serve management or nothing. It is for faults of a
// link or its settings.
//
// A card that hangs or is too hot can harm the whole host, whatever it is for.
func onlyWarnOfManagement(c check.Check) check.Check {
	c.Uses = slices.Concat(c.Uses, kindMetrics)
	c.OnlyWarnsAt = isManagementOrUnused
	return c
}
