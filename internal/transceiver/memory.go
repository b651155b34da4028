package transceiver

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// These are the addresses of a module on its two-wire bus. Only SFF-8472 has the second.
const (
	mainAddress       = 0x50
	diagnosticAddress = 0x51
)

// Range is a run of bytes in a module. Offsets from 128 on lie in the page, and no range crosses that offset.
type Range struct {
	Address, Page  uint8
	Offset, Length int
}

// Memory returns the bytes of a range. They must stay valid during later calls.
type Memory func(Range) ([]byte, error)

// page reads the bytes from first to last, both included.
func (m Memory) page(page uint8, first, last int) (block, error) {
	return m.read(Range{Address: mainAddress, Page: page, Offset: first, Length: last - first + 1})
}

// diagnostics is like page for the second address.
func (m Memory) diagnostics(first, last int) (block, error) {
	return m.read(Range{Address: diagnosticAddress, Offset: first, Length: last - first + 1})
}

func (m Memory) read(wanted Range) (block, error) {
	data, err := m(wanted)
	if err != nil {
		return block{}, err
	}
	if len(data) != wanted.Length {
		return block{}, ErrNoAnswer
	}
	return block{start: wanted.Offset, data: data}, nil
}

// block is a range that has been read. Its methods take the offsets that the standards give.
// The zero value stands for a range that could not be read.
type block struct {
	start int
	data  []byte
}

func (b block) isEmpty() bool { return b.data == nil }

func (b block) byteAt(offset int) byte { return b.data[offset-b.start] }

func (b block) hasBit(offset, bit int) bool { return b.byteAt(offset)&(1<<bit) != 0 }

func (b block) wordAt(offset int) uint16 { return binary.BigEndian.Uint16(b.data[offset-b.start:]) }

func (b block) uint32At(offset int) uint32 { return binary.BigEndian.Uint32(b.data[offset-b.start:]) }

// textSize is that of a vendor's name, a part number and a serial number in every standard.
const textSize = 16

// textAt returns a field that ought to be ASCII and padded with spaces. Memory that was never written is all ones.
func (b block) textAt(offset int) string {
	field := text.CString(b.data[offset-b.start:][:textSize])
	if !slices.ContainsFunc(field, func(c byte) bool { return c != 0xff }) {
		return ""
	}
	return text.Printable(strings.Trim(string(field), " "))
}
