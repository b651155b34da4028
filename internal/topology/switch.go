package topology

import (
	"regexp"
	"slices"
	"sync"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

// Attachment is what the kernel says is behind a port of an embedded switch.
type Attachment struct {
	Number int
	Netdev string // empty if there is none, or if it is in another network namespace
	Vacant bool   // there is no netdev and the port is down
}

// Switch finds the roles of the ports of a device in switchdev mode. Such a device has a port for each uplink and for
// each function that there could be, in an order that depends on the kernel's version and on bonding. A port keeps its
// role for the device's life, so each is asked about once. A Switch is safe for concurrent use.
type Switch struct {
	host   *host.Host
	device string

	mu      sync.Mutex
	answers map[int]answer // by port number
	used    map[int]bool   // the ports that have been seen with something behind them
}

// answer is what a port's netdev calls itself.
type answer struct {
	netdev     string
	role       Role
	unrecorded bool // this is a copy of a host, and lacks the answer
}

// NewSwitch returns a Switch. It reads nothing yet.
func NewSwitch(h *host.Host, device string) *Switch {
	return &Switch{host: h, device: device, answers: map[int]answer{}, used: map[int]bool{}}
}

// Unasked returns those of the attachments whose netdevs Ask has yet to ask.
func (s *Switch) Unasked(attachments []Attachment) []Attachment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(attachments), func(a Attachment) bool {
		last := s.answers[a.Number]
		return a.Netdev == "" || a.Netdev == last.netdev || last.role == Uplink || last.role == Representor
	})
}

// The kernel makes a netdev's phys_port_name from its devlink port (net/devlink/port.c). A physical port is p0, with a
// line card before it or a split after it. A function is pf0, pf0vf1 or pf0sf2, with a controller before it.
var (
	physicalPortName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(l\d+)?p\d+(s\d+)?$`) })
	functionPortName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(c\d+)?pf\d+([vs]f\d+)?$`) })
)

// Ask takes the RTNL lock once for each of the attachments, to learn what its netdev is.
func (s *Switch) Ask(attachments []Attachment) error {
	var errs fault.List
	for _, a := range attachments {
		name, err := s.host.Text(netdevDir(a.Netdev) + "/phys_port_name")
		if err != nil && !fault.IsAbsent(err) && !isUnanswered(err) {
			errs.Add(err)
			continue
		}
		learnt := answer{netdev: a.Netdev, role: Unknown, unrecorded: fault.IsAbsent(err) && !s.host.IsLive()}
		switch {
		case physicalPortName().MatchString(name):
			learnt.role = Uplink
		case functionPortName().MatchString(name):
			learnt.role = Representor
		}
		s.mu.Lock()
		s.answers[a.Number] = learnt
		s.mu.Unlock()
	}
	return errs.Err()
}

// Certainty says how well the roles of a switch's ports are known.
type Certainty int

const (
	// UplinkKnown means that at least one netdev has called itself a physical port.
	UplinkKnown Certainty = iota
	// UplinkUnknown means that none has. The counters are then given to the first port, so that they are still counted once.
	UplinkUnknown
	// AsRecorded is for a recording of release 0.1.0, which asked no netdev what it is. That release took the first port for the
	// uplink and recorded only what follows from that, so nothing else can be played.
	AsRecorded
)

// Ports gives the roles as far as Ask has learnt them. There must be at least one attachment.
func (s *Switch) Ports(attachments []Attachment) ([]Port, Certainty) {
	s.mu.Lock()
	defer s.mu.Unlock()
	certainty := s.certainty()
	ports := make([]Port, len(attachments))
	for i, a := range attachments {
		s.used[a.Number] = s.used[a.Number] || !a.Vacant
		ports[i] = Port{Number: a.Number, Role: s.role(a, certainty)}
	}
	switch certainty {
	case UplinkKnown:
		ports[s.counterOwner(attachments, ports)].OwnsCounters = true
	case UplinkUnknown:
		ports[0].Role = Unknown
		ports[0].OwnsCounters = true
	case AsRecorded:
		ports[0].Role = Uplink
		ports[0].OwnsCounters = true
	}
	return ports, certainty
}

func (s *Switch) certainty() Certainty {
	unrecorded := 0
	for _, learnt := range s.answers {
		if learnt.role == Uplink {
			return UplinkKnown
		}
		if learnt.unrecorded {
			unrecorded++
		}
	}
	if unrecorded > 0 && unrecorded == len(s.answers) {
		return AsRecorded
	}
	return UplinkUnknown
}

func (s *Switch) role(a Attachment, certainty Certainty) Role {
	learnt := s.answers[a.Number].role
	switch {
	case certainty == AsRecorded:
		return Representor
	case learnt == Uplink:
		return Uplink
	case a.Vacant && certainty == UplinkUnknown && s.used[a.Number] && learnt != Representor:
		// It may be the uplink, with its netdev in another network namespace and its link down.
		return Unknown
	case a.Vacant:
		return Unused
	case learnt == Representor:
		return Representor
	}
	return Unknown
}

// counterOwner returns the index of the uplink whose link errors counters/ has: that of the device's own function.
// The one uplink of a bond may have another function's netdev.
func (s *Switch) counterOwner(attachments []Attachment, ports []Port) int {
	function := DeviceFunction(s.host, s.device)
	for i, port := range ports {
		if port.Role == Uplink && attachments[i].Netdev != "" && function.HasNetdev(attachments[i].Netdev) {
			return i
		}
	}
	return max(slices.IndexFunc(ports, func(port Port) bool { return port.Role == Uplink }), 0)
}
