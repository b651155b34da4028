// Package nldev speaks the read-only part of RDMA netlink (include/uapi/rdma/rdma_netlink.h), and declares its
// requests as questions to a host. The kernel's side is drivers/infiniband/core/nldev.c.
//
// It does not use a netlink library because a steady collection must not allocate;
// BenchmarkNetlink in test/bench has the comparison.
package nldev

import (
	"encoding/binary"
	"fmt"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// These describe struct nlmsghdr (include/uapi/linux/netlink.h).
const (
	headerSize   = 16
	messageError = 2
	messageDone  = 3
	flagRequest  = 0x1
	flagDump     = 0x300
	nldevBase    = 5 << 10 // RDMA_NL_NLDEV, in its place in a message's type
)

// These are from enum rdma_nldev_command.
const (
	commandGet        = 1
	commandPortGet    = 5
	commandResGet     = 9
	commandQPGet      = 10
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
	attrPortState    = 12
	attrPhysState    = 13
	attrSummary      = 15
	attrSummaryName  = 17
	attrSummaryCount = 18
	attrQPs          = 19
	attrQPNumber     = 21
	attrQPType       = 26
	attrPID          = 28
	attrKernelName   = 29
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

var errMalformed = fmt.Errorf("%w netlink reply", fault.ErrMalformed)

// Socket sends and receives whole datagrams.
type Socket interface {
	Write(datagram []byte) (int, error)
	Read(datagram []byte) (int, error)
}

// Conn makes one request at a time. It is not safe for concurrent use.
type Conn struct {
	Socket   Socket
	sequence uint32
	broken   bool
	buffer   [32 << 10]byte // the most that the kernel puts in one datagram
}

// Reset prepares c for another socket.
func (c *Conn) Reset(socket Socket) {
	c.Socket = socket
	c.broken = false
}

// Broken reports whether the socket may hold the rest of an abandoned reply.
func (c *Conn) Broken() bool { return c.broken }

// argument is an attribute of a request. All that we send have 32 bits.
type argument struct {
	kind  uint16
	value uint32
}

// ask sends a request and gives the attributes of each reply to decode.
func (c *Conn) ask(command, flags uint16, decode func([]byte) error, arguments ...argument) error {
	c.broken = true // It stays so unless the reply is read to its end.
	if err := c.send(command, flags, arguments); err != nil {
		return err
	}
	for {
		size, err := c.Socket.Read(c.buffer[:])
		if err != nil {
			return err
		}
		if size == 0 {
			return errMalformed
		}
		for rest := c.buffer[:size]; len(rest) > 0; {
			kind, payload, ok := c.firstMessage(rest)
			if !ok {
				return errMalformed
			}
			rest = rest[min(align(headerSize+len(payload)), len(rest)):]
			if kind == messageError || kind == messageDone {
				c.broken = false
				return status(payload)
			}
			if err := decode(payload); err != nil {
				return err
			}
			if flags&flagDump == 0 {
				c.broken = false
				return nil
			}
		}
	}
}

func (c *Conn) send(command, flags uint16, arguments []argument) error {
	const argumentSize = attrHeaderSize + 4
	order := binary.NativeEndian
	c.sequence++
	request := order.AppendUint32(c.buffer[:0], uint32(headerSize+argumentSize*len(arguments)))
	request = order.AppendUint16(request, nldevBase+command)
	request = order.AppendUint16(request, flagRequest|flags)
	request = order.AppendUint32(request, c.sequence)
	request = order.AppendUint32(request, 0) // The kernel knows the sender without its port id.
	for _, a := range arguments {
		request = order.AppendUint16(request, argumentSize)
		request = order.AppendUint16(request, a.kind)
		request = order.AppendUint32(request, a.value)
	}
	_, err := c.Socket.Write(request)
	return err
}

// firstMessage fails for a message that is cut short, or that answers another request than the last.
func (c *Conn) firstMessage(datagram []byte) (kind uint16, payload []byte, ok bool) {
	if len(datagram) < headerSize {
		return 0, nil, false
	}
	order := binary.NativeEndian
	length := uint64(order.Uint32(datagram))
	sequence := order.Uint32(datagram[8:])
	if length < headerSize || length > uint64(len(datagram)) || sequence != c.sequence {
		return 0, nil, false
	}
	return order.Uint16(datagram[4:]), datagram[headerSize:length], true
}

// status decodes the error number with which both an error message and the end of a dump begin.
func status(payload []byte) error {
	if len(payload) < 4 {
		return errMalformed
	}
	if code := int32(binary.NativeEndian.Uint32(payload)); code < 0 {
		return syscall.Errno(-code)
	}
	return nil
}

func align(length int) int { return (length + 3) &^ 3 }

// attributes steps through a run of attributes. A malformed one sets bad, which nested runs share with the run
// around them, so that a reply needs only one check at its end.
type attributes struct {
	rest, value []byte
	kind        uint16
	bad         *bool
}

// attrHeaderSize is that of struct nlattr: a length, which includes the header, and a kind.
const attrHeaderSize = 4

func (a *attributes) next() bool {
	if len(a.rest) == 0 || *a.bad {
		return false
	}
	length := 0
	if len(a.rest) >= attrHeaderSize {
		length = int(binary.NativeEndian.Uint16(a.rest))
	}
	if length < attrHeaderSize || length > len(a.rest) {
		*a.bad = true
		return false
	}
	// The flags are of no use, because the kernel sets NLA_F_NESTED on only some of its nests.
	const flagBits = 0xc000
	a.kind = binary.NativeEndian.Uint16(a.rest[2:]) &^ flagBits
	a.value = a.rest[attrHeaderSize:length]
	a.rest = a.rest[min(align(length), len(a.rest)):]
	return true
}

// find steps to the next attribute of a kind.
func (a *attributes) find(kind uint16) bool {
	for a.next() {
		if a.kind == kind {
			return true
		}
	}
	return false
}

func (a *attributes) nested() attributes { return attributes{rest: a.value, bad: a.bad} }

func (a *attributes) text() []byte { return text.CString(a.value) }

func (a *attributes) number() uint64 {
	switch len(a.value) {
	case 1:
		return uint64(a.value[0])
	case 4:
		return uint64(binary.NativeEndian.Uint32(a.value))
	case 8:
		return binary.NativeEndian.Uint64(a.value)
	}
	*a.bad = true
	return 0
}

func malformedIf(bad bool) error {
	if bad {
		return errMalformed
	}
	return nil
}
