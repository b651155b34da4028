// Package netlink has what all netlink protocols share: requests, replies and their attributes
// (include/uapi/linux/netlink.h). Packages nldev, devlink and netdev speak their protocols through it.
//
// It does not use a netlink library because a steady collection must not allocate;
// BenchmarkNetlink in test/bench has the comparison.
package netlink

import (
	"encoding/binary"
	"fmt"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// These describe struct nlmsghdr.
const (
	headerSize   = 16
	messageError = 2
	messageDone  = 3
	flagRequest  = 0x1
)

// Protocol is a kind of netlink socket.
type Protocol int

// The protocols.
const (
	Route Protocol = iota
	Generic
	RDMA
)

// Mode says how many replies a request has.
type Mode uint16

const (
	// One asks about one thing.
	One Mode = 0
	// Dump asks for a list, which comes in any number of replies.
	Dump Mode = 0x300
)

// ErrMalformed is the error for a reply that cannot be decoded.
var ErrMalformed = fmt.Errorf("%w netlink reply", fault.ErrMalformed)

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

// Ask sends a message of the given type, and gives the payload of each reply to decode.
func (c *Conn) Ask(kind uint16, mode Mode, payload []byte, decode func(reply []byte) error) error {
	c.broken = true // It stays so unless the reply is read to its end.
	if err := c.send(kind, mode, payload); err != nil {
		return err
	}
	for {
		size, err := c.Socket.Read(c.buffer[:])
		if err != nil {
			return err
		}
		if size == 0 {
			return ErrMalformed
		}
		for rest := c.buffer[:size]; len(rest) > 0; {
			kind, reply, ok := c.firstMessage(rest)
			if !ok {
				return ErrMalformed
			}
			rest = rest[min(align(headerSize+len(reply)), len(rest)):]
			if kind == messageError || kind == messageDone {
				c.broken = false
				return status(reply)
			}
			if err := decode(reply); err != nil {
				return err
			}
			if mode == One {
				c.broken = false
				return nil
			}
		}
	}
}

func (c *Conn) send(kind uint16, mode Mode, payload []byte) error {
	order := binary.NativeEndian
	c.sequence++
	request := order.AppendUint32(c.buffer[:0], uint32(headerSize+len(payload)))
	request = order.AppendUint16(request, kind)
	request = order.AppendUint16(request, flagRequest|uint16(mode))
	request = order.AppendUint32(request, c.sequence)
	request = order.AppendUint32(request, 0) // The kernel knows the sender without its port id.
	_, err := c.Socket.Write(append(request, payload...))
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
		return ErrMalformed
	}
	if code := int32(binary.NativeEndian.Uint32(payload)); code < 0 {
		return syscall.Errno(-code)
	}
	return nil
}

func align(length int) int { return (length + 3) &^ 3 }
