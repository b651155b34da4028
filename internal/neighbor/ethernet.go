package neighbor

import (
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Member is an Ethernet netdev that has a cable, as one RDMA port uses it. Each has a socket of its own.
type Member struct {
	Port   Port
	Netdev string
}

// Key is the member's key in a recording.
func (m Member) Key() string { return m.Port.Key() + "/" + m.Netdev }

// Heard is what has been heard on a netdev.
type Heard struct {
	// Listening is false until [Listen] has succeeded, and again if the netdev has left the network namespace since.
	Listening bool       `json:"listening,omitempty"`
	Neighbors []Neighbor `json:"neighbors,omitempty"`
	// TooMany says that a neighbor has been left out since the last call, because there were [MaxNeighbors] already.
	TooMany bool `json:"too_many,omitempty"`
	// Malformed says that a frame has been ignored since the last call, because it was not valid LLDP.
	Malformed bool `json:"malformed,omitempty"`
}

// OfMember takes in the frames that have come since the last call, and returns the neighbors whose time has not run out.
// It takes no lock of the kernel's. The caller must end with [StopListening].
var OfMember = host.Declare(host.Declaration[Member, Heard]{
	Live:         askOfMember,
	Section:      "lldp_neighbors",
	Key:          Member.Key,
	RedactKey:    redactMemberKey,
	RedactAnswer: redactHeard,
})

// Listen opens the socket for a member of which [OfMember] has been asked. It takes the RTNL lock.
// The error is absent if the kernel has no packet sockets, and forbidden if the process may not have one.
var Listen = host.Declare(host.Declaration[Member, bool]{
	Live:           listen,
	Section:        "lldp_listen",
	Key:            Member.Key,
	RedactKey:      redactMemberKey,
	RedactAnswer:   func(_ *redact.Names, _ string, listening bool) bool { return listening },
	HarmlessErrors: []error{errFamilyForbidden, errNotANumber},
})

var (
	errFamilyForbidden = fmt.Errorf("%w: the address family AF_PACKET is not allowed", fault.ErrForbidden)
	errNotANumber      = fmt.Errorf("%w: a file of the netdev does not hold a number", fault.ErrMalformed)
)

func redactMemberKey(names *redact.Names, key string) string {
	last := strings.LastIndex(key, "/")
	if last < 0 {
		return ""
	}
	return redactPortKey(names, key[:last]) + "/" + redact.Netdev(names, key[last+1:])
}

func redactHeard(names *redact.Names, _ string, heard Heard) Heard {
	return Heard{
		Listening: heard.Listening,
		TooMany:   heard.TooMany,
		Malformed: heard.Malformed,
		Neighbors: redact.Each(heard.Neighbors, func(n Neighbor) Neighbor {
			return Neighbor{
				Name: names.StandIn("neighbor%d", n.Name),
				ID:   names.StandIn("chassis%d", n.ID),
				Port: names.StandIn("port%d", n.Port),
			}
		}),
	}
}
