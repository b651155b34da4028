package checks

import (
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
// and the storage in another, so its place beside a GPU counts too, and nothing is compared until that is known.
func isSameKind(a, b *check.Port) bool {
	if a.Adapter.PlaceUnknown && a.Adapter != b.Adapter {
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

// test is a question about a port.
type test func(*check.Port) bool

// kind is the ports of one kind, among those of a host.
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

func (k kind) count(passes test) (count int) {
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

// servesLike reports whether a port of the kind is likely to be on the same network as the sample. A card's first ports
// often lead to one network and its second ports to another. A single card has no such pattern to go by.
func (k kind) servesLike(p *check.Port) bool { return isSamePosition(p, k.sample) || k.isOneCard() }

// usualPort returns a port that stands for most of the sample's like, if the sample falls short of those. Otherwise,
// and on a tie, it returns nil. Only ports that are comparable count. matches says whether a is as good as b.
func (k kind) usualPort(comparable test, matches func(a, b *check.Port) bool) *check.Port {
	isPeer := func(p *check.Port) bool { return comparable(p) && k.servesLike(p) }
	for usual := range k.all {
		if !comparable(usual) || matches(k.sample, usual) || !k.servesLike(usual) {
			continue
		}
		peers := k.count(isPeer)
		matchingPeers := k.count(func(p *check.Port) bool { return isPeer(p) && matches(p, usual) })
		// A tie among the ports in one position is settled by the others of the kind.
		mostOfKindMatch := 2*k.count(func(p *check.Port) bool { return comparable(p) && matches(p, usual) }) > k.count(comparable)
		if 2*matchingPeers > peers || 2*matchingPeers == peers && mostOfKindMatch {
			return usual
		}
	}
	return nil
}

// meetsExpectation reports whether the kind alone has, or may have, all the ports that are expected. One more that is
// down or slow is then a spare, or serves something else. What could not be read is given the benefit of the doubt.
func (k kind) meetsExpectation(s *check.Snapshot) bool {
	mayCount := func(p *check.Port) bool {
		return p.Meets(s.Env.Expected) || p.State == rdma.StateUnknown || p.IsActive() && p.Speed == 0
	}
	expected := s.Env.Expected.Ports
	return expected > 0 && k.count(mayCount)+s.Unread >= expected
}

// portsWhere returns an iterator over the physical ports that pass a test.
func portsWhere(s *check.Snapshot, passes test) func(yield func(*check.Port) bool) {
	return func(yield func(*check.Port) bool) {
		for i := range s.Ports {
			if p := &s.Ports[i]; p.Physical && passes(p) && !yield(p) {
				return
			}
		}
	}
}

func countPorts(s *check.Snapshot, passes test) (count int) {
	for range portsWhere(s, passes) {
		count++
	}
	return count
}

func anyPort(s *check.Snapshot, passes test) bool { return countPorts(s, passes) > 0 }
