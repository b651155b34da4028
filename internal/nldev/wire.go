// Package nldev speaks the read-only part of RDMA netlink (include/uapi/rdma/rdma_netlink.h), and declares its
// requests as questions to a host. The kernel's side is drivers/infiniband/core/nldev.c.
package nldev

import (
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
)

// nldevBase is RDMA_NL_NLDEV, in its place in a message's type.
const nldevBase = 5 << 10

// These are from enum rdma_nldev_command.
const (
	commandGet        = 1
	commandPortGet    = 5
	commandResGet     = 9
	commandQPGet      = 10
	commandCMIDGet    = 11
	commandCQGet      = 12
	commandMRGet      = 13
	commandStatGet    = 17
	commandStatStatus = 24
)

// These are from enum rdma_nldev_attr.
const (
	attrDeviceIndex  = 1
	attrDeviceName   = 2
	attrPortIndex    = 3
	attrLID          = 9
	attrManagerLID   = 10
	attrPortState    = 12
	attrPhysState    = 13
	attrSummary      = 15
	attrSummaryName  = 17
	attrSummaryCount = 18
	attrQPs          = 19
	attrQPNumber     = 21
	attrQPType       = 26
	attrQPState      = 27
	attrPID          = 28
	attrKernelName   = 29
	attrCMIDs        = 30
	attrSource       = 33
	attrDestination  = 34
	attrCQs          = 35
	attrMRs          = 40
	attrMRLength     = 45
	attrNetdevName   = 51
	attrStatResource = 75
	attrSets         = 77
	attrSetID        = 79
	attrCounters     = 80
	attrCounterName  = 82
	attrCounterValue = 83
	attrOptional     = 95
	attrParentName   = 100
)

// Conn makes the requests of RDMA netlink.
type Conn struct{ *netlink.Conn }

// argument is an attribute of a request. All that we send have 32 bits.
type argument struct {
	kind  uint16
	value uint32
}

// ask sends a request and gives the attributes of each reply to decode.
func (c Conn) ask(command uint16, mode netlink.Mode, decode func([]byte) error, arguments ...argument) error {
	var buffer [32]byte
	payload := buffer[:0]
	for _, a := range arguments {
		payload = netlink.AppendUint32(payload, a.kind, a.value)
	}
	return c.Ask(nldevBase+command, mode, payload, decode)
}

// overNetlink turns a method of Conn into the live call of a question.
func overNetlink[A, R any](request func(Conn, A, R) (R, error)) func(*host.Live, A, R) (R, error) {
	return netlink.Over(netlink.RDMA, func(c *netlink.Conn, argument A, last R) (R, error) {
		return request(Conn{c}, argument, last)
	})
}
