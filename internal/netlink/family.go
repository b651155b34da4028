package netlink

import (
	"fmt"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// These are from include/uapi/linux/genetlink.h.
const (
	genericHeaderSize = 4
	controllerID      = 0x10
	commandGetFamily  = 3
	attrFamilyID      = 1
	attrFamilyName    = 2
)

// ErrNoFamily is the answer of a kernel that was built without a family.
var ErrNoFamily = fmt.Errorf("%w: the kernel lacks this netlink family", fault.ErrAbsent)

// Family is a family of generic netlink. It must be one that cannot be built as a module, because its number is
// looked up only once.
type Family struct {
	Name string
	id   atomic.Uint32
}

// Ask sends a command with its attributes, and gives the attributes of each reply to decode.
func (f *Family) Ask(c *Conn, command uint8, mode Mode, attributes []byte, decode func(reply []byte) error) error {
	if f.id.Load() == 0 {
		if err := f.findID(c); err != nil {
			return err
		}
	}
	return askGeneric(c, uint16(f.id.Load()), command, mode, attributes, decode)
}

// findID lists all families. To ask for one by its name would make the kernel try to load a module of that name
// (ctrl_getfamily in net/netlink/genetlink.c).
func (f *Family) findID(c *Conn) error {
	err := askGeneric(c, controllerID, commandGetFamily, Dump, nil, func(reply []byte) error {
		var malformed, matches bool
		var id uint64
		for a := Parse(reply, &malformed); a.Next(); {
			switch a.Kind {
			case attrFamilyID:
				id = a.Number()
			case attrFamilyName:
				matches = string(a.Text()) == f.Name
			}
		}
		if matches && !malformed {
			f.id.Store(uint32(id))
		}
		return MalformedIf(malformed)
	})
	if err == nil && f.id.Load() == 0 {
		return ErrNoFamily
	}
	return err
}

func askGeneric(c *Conn, family uint16, command uint8, mode Mode, attributes []byte, decode func([]byte) error) error {
	const version = 1
	var buffer [128]byte
	payload := append(buffer[:0], command, version, 0, 0)
	return c.Ask(family, mode, append(payload, attributes...), func(reply []byte) error {
		if len(reply) < genericHeaderSize {
			return ErrMalformed
		}
		return decode(reply[genericHeaderSize:])
	})
}
