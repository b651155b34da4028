package check

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Baseline is what a later snapshot is compared with. Its JSON form is that of the state file, and must never change.
type Baseline struct {
	Time time.Time `json:"time"`
	// BootID is empty if it could not be read.
	BootID string `json:"boot_id"`
	// ActivePorts has the physical ports that were active.
	ActivePorts []ActivePort `json:"active_ports"`
	// Counters has the kernel's values of the error counters, by their series and their device's PCI address.
	Counters map[string]int64 `json:"counters"`

	// Age is how long before the later snapshot the baseline was taken.
	Age time.Duration `json:"-"`
}

// ActivePort is a port of a Baseline.
type ActivePort struct {
	Place
	PCIAddress string `json:"pci_address,omitempty"`
	LinkLayer  string `json:"link_layer,omitempty"`
	// Speed is in bits a second, or 0 if it was not known.
	Speed uint64 `json:"speed,omitempty"`
}

// Baseline returns what a later snapshot can be compared with. The snapshot must be of an engine's first collection,
// since only then are its totals the kernel's own.
func (s *Snapshot) Baseline(at time.Time, bootID string) *Baseline {
	b := &Baseline{Time: at, BootID: bootID, ActivePorts: []ActivePort{}, Counters: map[string]int64{}}
	for _, port := range s.Ports {
		if port.Physical && port.IsActive() {
			b.ActivePorts = append(b.ActivePorts, ActivePort{Place: port.Place, PCIAddress: port.Adapter.PCIAddress, LinkLayer: port.LinkLayer, Speed: port.Speed})
		}
	}
	for _, points := range s.points {
		for _, p := range points {
			if p.Kind == semconv.Counter && !s.IsVirtual(PlaceOf(&p)) {
				b.Counters[s.counterKey(&p)] = p.Int
			}
		}
	}
	return b
}

// counterKey has the PCI address, because a name can pass to another adapter, whose counters are unrelated.
func (s *Snapshot) counterKey(p *snapshot.Point) string {
	if device := s.Device(p.Attribute(semconv.DeviceNameKey)); device != nil && device.PCIAddress != "" {
		return p.Series() + "@" + device.PCIAddress
	}
	return p.Series()
}

// Rise returns how many events a counter has had since the baseline. It is 0 for a counter that the baseline lacks.
//
// A fall may be a wrong reading, so it counts as 0 too. The exception is a clearable counter, whose readings are
// reliable and which administrators clear: all that it has counted since is new. A reboot also clears it, so the
// exception is made only if the baseline has a boot ID, by which the caller has ruled that out.
func (s *Snapshot) Rise(since *Baseline, p *snapshot.Point, clearable bool) int64 {
	before, known := since.Counters[s.counterKey(p)]
	switch {
	case !known:
		return 0
	case p.Int >= before:
		return p.Int - before
	case clearable && since.BootID != "":
		return p.Int
	}
	return 0
}

// WasActive reports whether the port at that place was physical and active.
func (b *Baseline) WasActive(at Place) bool {
	for _, port := range b.ActivePorts {
		if port.Place == at {
			return true
		}
	}
	return false
}
