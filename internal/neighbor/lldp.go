package neighbor

import (
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"time"
)

// This file parses the Link Layer Discovery Protocol, by clause 8 of IEEE 802.1AB.

// The types of the fields that are used. A frame begins with the chassis, the port and the lifetime, in that order.
const (
	fieldEnd        = 0
	fieldChassis    = 1
	fieldPort       = 2
	fieldLifetime   = 3
	fieldSystemName = 5
)

// maxTextSize is the standard's limit for an ID and for a name.
const maxTextSize = 255

// subtypes has the numbers of the two kinds of ID that are not text. A chassis and a port number them differently.
type subtypes struct{ mac, networkAddress byte }

var (
	chassisSubtypes = subtypes{mac: 4, networkAddress: 5}
	portSubtypes    = subtypes{mac: 3, networkAddress: 4}
)

// advertisement is what one frame says. A lifetime of zero takes back what was said before.
type advertisement struct {
	Neighbor
	lifetime time.Duration
}

// parseLLDP takes a frame without its Ethernet header.
func parseLLDP(frame []byte) (said advertisement, ok bool) {
	var mandatory [3][]byte
	for i, wanted := range [...]int{fieldChassis, fieldPort, fieldLifetime} {
		var kind int
		kind, mandatory[i], frame, ok = cutField(frame)
		// An ID has a subtype and at least one byte, and a lifetime has two bytes.
		if !ok || kind != wanted || len(mandatory[i]) < 2 || len(mandatory[i]) > 1+maxTextSize {
			return advertisement{}, false
		}
	}
	said.ID = formatID(mandatory[0], chassisSubtypes)
	said.Port = formatID(mandatory[1], portSubtypes)
	said.lifetime = time.Duration(binary.BigEndian.Uint16(mandatory[2])) * time.Second

	// The field that ends a frame is optional.
	for len(frame) > 0 {
		kind, value, rest, ok := cutField(frame)
		if kind == fieldEnd {
			break
		}
		if !ok {
			return advertisement{}, false
		}
		if kind == fieldSystemName {
			said.Name = readable(value[:min(len(value), maxTextSize)])
		}
		frame = rest
	}
	return said, true
}

// cutField takes the first field off a frame. Its header has 7 bits of type and 9 of length.
// The type is returned even if the rest is cut short.
func cutField(frame []byte) (kind int, value, rest []byte, ok bool) {
	const headerSize = 2
	if len(frame) > 0 {
		kind = int(frame[0] >> 1)
	}
	if len(frame) < headerSize {
		return kind, nil, nil, false
	}
	end := headerSize + int(binary.BigEndian.Uint16(frame)&0x1ff)
	if end > len(frame) {
		return kind, nil, nil, false
	}
	return kind, frame[headerSize:end], frame[end:], true
}

// formatID never returns "". An ID that has no better spelling is given in hexadecimal.
func formatID(field []byte, known subtypes) string {
	subtype, id := field[0], field[1:]
	switch subtype {
	case known.mac:
		if len(id) == macSize {
			return net.HardwareAddr(id).String()
		}
	case known.networkAddress:
		// The first byte is IANA's number of the address family.
		const familyIPv4, familyIPv6 = 1, 2
		address, _ := netip.AddrFromSlice(id[1:])
		if id[0] == familyIPv4 && address.Is4() || id[0] == familyIPv6 && address.Is6() {
			return address.String()
		}
	default:
		if name := readable(id); name != "" {
			return name
		}
	}
	return hex.EncodeToString(id)
}
