package checks

import (
	"iter"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file says which ports are alike, and when one stands out among them.

// kindMetrics are those beyond check.PortMetrics that decide what a port is compared with.
var kindMetrics = []string{semconv.DeviceGPUInfo, semconv.PortSpeed}

// isSameBoard reports whether two adapters are the same product. The board's ID tells apart the cards that have one chip.
func isSameBoard(a, b *check.Device) bool {
	return a.Board == b.Board && a.Model == b.Model && a.Driver == b.Driver
}

// isSameKind reports whether two physical ports are meant to be alike. The same card can serve the GPUs in one slot
// and the storage in another, so it also matters whether it is near a GPU. Until that is known, a port is compared
// only with those of its own device.
func isSameKind(a, b *check.Port) bool {
	if a.Adapter.NearGPUUnknown && a.Adapter != b.Adapter {
		return false
	}
	return a.Physical && b.Physical && a.LinkLayer == b.LinkLayer && a.Adapter.NearGPU == b.Adapter.NearGPU && isSameBoard(a.Adapter, b.Adapter)
}

// isSamePosition reports whether both are the first port of their cards, or both the second, and so on. Some drivers
// have a PCI function for each port, and others one for all.
func isSamePosition(a, b *check.Port) bool {
	return a.Port == b.Port && a.Adapter.Function() == b.Adapter.Function()
}

func isFirstOfCard(p *check.Port) bool { return p.Port <= 1 && p.Adapter.Function() == "0" }

func isSameCard(a, b *check.Port) bool { return a.Adapter.Card() == b.Adapter.Card() }

// predicate selects ports.
type predicate func(*check.Port) bool

// kind stands for those of a host's ports that are of the same kind as the sample, which is the port being judged.
type kind struct {
	ports  []check.Port
	sample *check.Port
}

func kindOf(s *check.Snapshot, p *check.Port) kind { return kind{ports: s.Ports, sample: p} }

// all yields the ports of the kind.
func (k kind) all(yield func(*check.Port) bool) {
	for i := range k.ports {
		if isSameKind(&k.ports[i], k.sample) && !yield(&k.ports[i]) {
			return
		}
	}
}

func (k kind) count(passes predicate) (count int) {
	for p := range k.all {
		if passes(p) {
			count++
		}
	}
	return count
}

func (k kind) isOneCard() bool {
	return k.count(func(p *check.Port) bool { return !isSameCard(p, k.sample) }) == 0
}

// isPeer reports whether a port of the kind is likely to be on the same network as the sample. A card's first ports
// often lead to one network and its second ports to another. A single card has no such pattern to go by.
func (k kind) isPeer(p *check.Port) bool { return isSamePosition(p, k.sample) || k.isOneCard() }

// usualPort looks for a value that most of the sample's peers reach and the sample does not, such as a speed, and returns
// a port that has it. It returns nil if there is none.
//
// Only the ports that pass hasValue are counted. reaches reports whether a's value is as good as b's.
func (k kind) usualPort(hasValue predicate, reaches func(a, b *check.Port) bool) *check.Port {
	for candidate := range k.all {
		if !hasValue(candidate) || reaches(k.sample, candidate) || !k.isPeer(candidate) {
			continue
		}
		isAsGood := func(p *check.Port) bool { return hasValue(p) && reaches(p, candidate) }
		peers := k.count(func(p *check.Port) bool { return hasValue(p) && k.isPeer(p) })
		goodPeers := k.count(func(p *check.Port) bool { return isAsGood(p) && k.isPeer(p) })
		// A tie among the peers is settled by the whole kind.
		mostOfKindAreGood := 2*k.count(isAsGood) > k.count(hasValue)
		if 2*goodPeers > peers || 2*goodPeers == peers && mostOfKindAreGood {
			return candidate
		}
	}
	return nil
}

// meetsExpectation reports whether the kind alone has, or may have, all the ports that are expected. One more that is
// down or slow is then a spare, or serves something else. A port or a device that could not be read counts as healthy.
func (k kind) meetsExpectation(s *check.Snapshot) bool {
	mayCount := func(p *check.Port) bool {
		return p.Meets(s.Env.Expected) || p.State == rdma.StateUnknown || p.IsActive() && p.Speed == 0
	}
	expected := s.Env.Expected.Ports
	return expected > 0 && k.count(mayCount)+s.Unread >= expected
}

// portsWhere returns an iterator over the physical ports that pass a test.
func portsWhere(s *check.Snapshot, passes predicate) iter.Seq[*check.Port] {
	return func(yield func(*check.Port) bool) {
		for i := range s.Ports {
			if p := &s.Ports[i]; p.Physical && passes(p) && !yield(p) {
				return
			}
		}
	}
}

func countPorts(s *check.Snapshot, passes predicate) (count int) {
	for range portsWhere(s, passes) {
		count++
	}
	return count
}

func anyPort(s *check.Snapshot, passes predicate) bool { return countPorts(s, passes) > 0 }
