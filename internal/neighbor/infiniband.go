package neighbor

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Port is a port of one of this host's RDMA devices.
type Port struct {
	Device string
	// DeviceID is that of the device's entry in /sys/class/infiniband, which stays when the device is renamed.
	DeviceID uint64
	Number   int
}

// Key is the port's key in a recording.
func (p Port) Key() string { return p.Device + "/" + strconv.Itoa(p.Number) }

// OfPort asks for the node at the other end of a port's cable. The first call after [ObserveLink] has seen the link come
// up sends the queries, and all later ones repeat its answer or its error. The answer is nil until then.
//
// The error is absent if the port has no umad device, or cannot send subnet management packets.
var OfPort = host.Declare(host.Declaration[Port, *Neighbor]{
	Live:           askOfPort,
	Section:        "infiniband_neighbor",
	Key:            Port.Key,
	RedactKey:      redactPortKey,
	RedactAnswer:   redactNode,
	HarmlessErrors: []error{ErrNoAnswer, ErrRefused, errBadReply, errNoModule, errOtherDevice},
})

// These errors of [OfPort] come from the other end. It is not asked again until the link has been down.
var (
	ErrNoAnswer = errors.New("the other end did not answer")
	ErrRefused  = errors.New("the other end refused the query")
)

var (
	errNoModule    = fmt.Errorf("%w: the module ib_umad is not loaded", fault.ErrAbsent)
	errOtherDevice = errors.New("its node in /dev/infiniband is not the device that sysfs describes")
)

func redactPortKey(names *redact.Names, key string) string {
	device, number, _ := strings.Cut(key, "/")
	return redact.Device(names, device) + "/" + redact.Number(names, number)
}

func redactNode(names *redact.Names, _ string, node *Neighbor) *Neighbor {
	if node == nil {
		return nil
	}
	return &Neighbor{
		Name: names.StandIn("neighbor%d", node.Name),
		ID:   redact.GUID(names, node.ID),
		Port: redact.Number(names, node.Port),
	}
}
