package netlink

import (
	"encoding/binary"

	"github.com/otelrdma/otelrdma/internal/text"
)

// These describe struct nlattr: a length, which includes the header, and a kind with two flags.
const (
	attrHeaderSize = 4
	flagNested     = 0x8000
	flagBits       = 0xc000
)

// Attributes steps through a run of attributes.
type Attributes struct {
	// Kind and Value are those of the attribute that Next has stepped to.
	Kind  uint16
	Value []byte

	rest      []byte
	malformed *bool
}

// Parse returns the attributes in data. One that cannot be parsed sets malformed, which nested runs share with the run around them,
// so that a reply needs only one check at its end; see [MalformedIf].
func Parse(data []byte, malformed *bool) Attributes {
	return Attributes{rest: data, malformed: malformed}
}

// Next steps to the next attribute.
func (a *Attributes) Next() bool {
	if len(a.rest) == 0 || *a.malformed {
		return false
	}
	length := 0
	if len(a.rest) >= attrHeaderSize {
		length = int(binary.NativeEndian.Uint16(a.rest))
	}
	if length < attrHeaderSize || length > len(a.rest) {
		*a.malformed = true
		return false
	}
	// The flags are of no use, because the kernel sets NLA_F_NESTED on only some of its nests.
	a.Kind = binary.NativeEndian.Uint16(a.rest[2:]) &^ flagBits
	a.Value = a.rest[attrHeaderSize:length]
	a.rest = a.rest[min(align(length), len(a.rest)):]
	return true
}

// Find steps to the next attribute of a kind.
func (a *Attributes) Find(kind uint16) bool {
	for a.Next() {
		if a.Kind == kind {
			return true
		}
	}
	return false
}

// Nested returns the attributes inside the current one.
func (a *Attributes) Nested() Attributes { return Attributes{rest: a.Value, malformed: a.malformed} }

// Text returns the current value without its terminating NUL.
func (a *Attributes) Text() []byte { return text.CString(a.Value) }

// Number returns the current value as an unsigned number of any width.
func (a *Attributes) Number() uint64 {
	switch len(a.Value) {
	case 1:
		return uint64(a.Value[0])
	case 2:
		return uint64(binary.NativeEndian.Uint16(a.Value))
	case 4:
		return uint64(binary.NativeEndian.Uint32(a.Value))
	case 8:
		return binary.NativeEndian.Uint64(a.Value)
	}
	*a.malformed = true
	return 0
}

// MalformedIf returns ErrMalformed if malformed is set, and otherwise nil.
func MalformedIf(malformed bool) error {
	if malformed {
		return ErrMalformed
	}
	return nil
}

// Append appends an attribute to the payload of a request.
func Append(payload []byte, kind uint16, value ...byte) []byte {
	payload = appendHeader(payload, kind, len(value))
	return pad(append(payload, value...))
}

// AppendUint32 appends an attribute of 32 bits.
func AppendUint32(payload []byte, kind uint16, value uint32) []byte {
	return binary.NativeEndian.AppendUint32(appendHeader(payload, kind, 4), value)
}

// AppendText appends a string with its terminating NUL.
func AppendText(payload []byte, kind uint16, value string) []byte {
	payload = appendHeader(payload, kind, len(value)+1)
	payload = append(payload, value...)
	return pad(append(payload, 0))
}

// AppendNest appends an attribute that holds others.
func AppendNest(payload []byte, kind uint16, attributes []byte) []byte {
	return Append(payload, kind|flagNested, attributes...)
}

func appendHeader(payload []byte, kind uint16, valueSize int) []byte {
	payload = binary.NativeEndian.AppendUint16(payload, uint16(attrHeaderSize+valueSize))
	return binary.NativeEndian.AppendUint16(payload, kind)
}

func pad(payload []byte) []byte {
	for len(payload) < align(len(payload)) {
		payload = append(payload, 0)
	}
	return payload
}
