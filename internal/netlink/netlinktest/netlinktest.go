// Package netlinktest plays the kernel's side of netlink, for the replies that no kernel in the lab gives.
// It shares no code with package netlink, so that a mistake there is not made here too.
package netlinktest

import (
	"encoding/binary"
	"io"
	"slices"
	"syscall"
)

const headerSize = 16

// Peer is a socket that answers every request with the same datagram, whose messages get the request's sequence number.
type Peer struct {
	Reply   []byte
	pending []byte
}

func (p *Peer) Write(request []byte) (int, error) {
	p.pending = append(p.pending[:0], p.Reply...)
	for rest := p.pending; len(rest) >= headerSize; {
		copy(rest[8:12], request[8:12])
		rest = rest[min(max(align(int(binary.NativeEndian.Uint16(rest))), headerSize), len(rest)):]
	}
	return len(request), nil
}

func (p *Peer) Read(into []byte) (int, error) {
	if len(p.pending) == 0 {
		return 0, io.EOF
	}
	n := copy(into, p.pending)
	p.pending = p.pending[:0]
	return n, nil
}

func align(length int) int { return (length + 3) / 4 * 4 }

// Attribute returns an attribute whose value is the parts, one after the other.
func Attribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	header := binary.NativeEndian.AppendUint16(nil, uint16(4+len(value)))
	header = binary.NativeEndian.AppendUint16(header, kind)
	return slices.Concat(header, value, make([]byte, align(len(value))-len(value)))
}

// Number returns an attribute of 64 bits.
func Number(kind uint16, value uint64) []byte {
	return Attribute(kind, binary.NativeEndian.AppendUint64(nil, value))
}

// Message returns a message whose payload is the parts, one after the other.
func Message(kind uint16, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	header := binary.NativeEndian.AppendUint32(nil, uint32(headerSize+len(payload)))
	header = binary.NativeEndian.AppendUint16(header, kind)
	return slices.Concat(header, make([]byte, 10), payload)
}

// Done is the message that ends a dump.
var Done = Message(3, make([]byte, 4))

// Refusal returns the message with which the kernel refuses a request.
func Refusal(errno syscall.Errno) []byte {
	return Message(2, binary.NativeEndian.AppendUint32(nil, uint32(-int32(errno))))
}
