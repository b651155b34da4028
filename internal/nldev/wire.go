// Package nldev speaks the read-only part of RDMA netlink (include/uapi/rdma/rdma_netlink.h).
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

const (
	headerSize   = 16
	messageError = 2
	messageDone  = 3
	flagRequest  = 0x1
	flagDump     = 0x300
	nldevBase    = 5 << 10
)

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
)

var errMalformed = fmt.Errorf("%w netlink reply", fault.ErrMalformed)

// Socket sends and receives whole datagrams.
type Socket interface {
	Write(datagram []byte) (int, error)
	Read(datagram []byte) (int, error)
}

// Conn asks one question at a time.
type Conn struct {
	Socket   Socket
	sequence uint32
	broken   bool
	buffer   [32 << 10]byte // the most that the kernel puts in one datagram
}

// Reset prepares c for another socket.
func (c *Conn) Reset(socket Socket) { c.Socket, c.broken = socket, false }

// Broken reports whether the socket may hold the rest of an abandoned reply.
func (c *Conn) Broken() bool { return c.broken }

type argument struct {
	kind  uint16
	value uint32
}

// ask sends a request and gives the attributes of each reply to decode.
func (c *Conn) ask(command, flags uint16, decode func([]byte) error, arguments ...argument) error {
	order := binary.NativeEndian
	c.sequence++
	request := order.AppendUint32(c.buffer[:0], uint32(headerSize+8*len(arguments)))
	request = order.AppendUint16(request, nldevBase+command)
	request = order.AppendUint16(request, flagRequest|flags)
	request = order.AppendUint32(order.AppendUint32(request, c.sequence), 0)
	for _, a := range arguments {
		request = order.AppendUint32(order.AppendUint16(order.AppendUint16(request, 8), a.kind), a.value)
	}
	c.broken = true
	if _, err := c.Socket.Write(request); err != nil {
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
			if len(rest) < headerSize {
				return errMalformed
			}
			length := uint64(order.Uint32(rest))
			if length < headerSize || length > uint64(len(rest)) || order.Uint32(rest[8:]) != c.sequence {
				return errMalformed
			}
			kind, payload := order.Uint16(rest[4:]), rest[headerSize:length]
			rest = rest[min(align(int(length)), len(rest)):]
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

// attributes steps through a run of attributes. A fault in a nested run is a fault of the whole.
type attributes struct {
	rest, value []byte
	kind        uint16
	bad         *bool
}

func (a *attributes) next() bool {
	if len(a.rest) == 0 || *a.bad {
		return false
	}
	length := 0
	if len(a.rest) >= 4 {
		length = int(binary.NativeEndian.Uint16(a.rest))
	}
	if length < 4 || length > len(a.rest) {
		*a.bad = true
		return false
	}
	const flagBits = 0xc000 // only some nests say that they are nests
	a.kind, a.value = binary.NativeEndian.Uint16(a.rest[2:])&^flagBits, a.rest[4:length]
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

func verdict(bad bool) error {
	if bad {
		return errMalformed
	}
	return nil
}
