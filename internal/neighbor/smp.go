package neighbor

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// This file has the subnet management packets (SMPs) of chapter 14 of the InfiniBand specification, volume 1.
// Their layout is also in Linux's include/rdma/ib_smi.h. All numbers are big-endian.

// attribute is what a query asks for. These two are all that is ever asked. PortInfo would add only the other end's
// LID, and it can hold the fabric's management key.
type attribute uint16

const (
	nodeDescription attribute = 0x10
	nodeInfo        attribute = 0x11
)

const (
	smpSize = 256

	offsetBaseVersion  = 0
	offsetClass        = 1
	offsetClassVersion = 2
	offsetMethod       = 3
	offsetStatus       = 4
	offsetHopCount     = 7
	offsetAttribute    = 16
	offsetSourceLID    = 32
	offsetTargetLID    = 34
	offsetData         = 64
	offsetFirstHop     = 129
	dataSize           = 64
	// The kernel takes the upper half of the transaction's ID, and this is the lower.
	offsetTransaction = 12

	classDirectedRoute = 0x81
	methodGet          = 0x01
	methodGetResponse  = 0x81
	// statusReturning is the bit of the status that marks a packet on its way back.
	statusReturning = 0x8000
	// permissiveLID stands for no address, so that the packet needs no subnet manager.
	permissiveLID = 0xffff

	// These are within the data of NodeInfo.
	offsetNodeGUID  = 12
	offsetLocalPort = 36
)

var errBadReply = fmt.Errorf("%w: the reply is not the one that was asked for", fault.ErrMalformed)

// newGet returns a query for the node that is one hop from a port. It has no management key.
func newGet(port uint8, what attribute) []byte {
	smp := make([]byte, smpSize)
	smp[offsetBaseVersion] = 1
	smp[offsetClass] = classDirectedRoute
	smp[offsetClassVersion] = 1
	smp[offsetMethod] = methodGet
	smp[offsetHopCount] = 1
	binary.BigEndian.PutUint32(smp[offsetTransaction:], uint32(what))
	binary.BigEndian.PutUint16(smp[offsetAttribute:], uint16(what))
	binary.BigEndian.PutUint16(smp[offsetSourceLID:], permissiveLID)
	binary.BigEndian.PutUint16(smp[offsetTargetLID:], permissiveLID)
	smp[offsetFirstHop] = port
	return smp
}

// dataOf returns the data of a reply. No error quotes the reply, whose header has a field for the management key.
func dataOf(reply []byte, what attribute) ([]byte, error) {
	if len(reply) < smpSize || reply[offsetClass] != classDirectedRoute || reply[offsetMethod] != methodGetResponse {
		return nil, errBadReply
	}
	if attribute(binary.BigEndian.Uint16(reply[offsetAttribute:])) != what {
		return nil, errBadReply
	}
	if binary.BigEndian.Uint16(reply[offsetStatus:])&^statusReturning != 0 {
		return nil, ErrRefused
	}
	return reply[offsetData : offsetData+dataSize], nil
}

// identifyNode sends two queries through exchange, and stops at the first that fails.
func identifyNode(port uint8, exchange func(request []byte) (reply []byte, err error)) (*Neighbor, error) {
	get := func(what attribute) ([]byte, error) {
		reply, err := exchange(newGet(port, what))
		if err != nil {
			return nil, err
		}
		return dataOf(reply, what)
	}
	info, err := get(nodeInfo)
	if err != nil {
		return nil, err
	}
	guid := info[offsetNodeGUID:]
	node := &Neighbor{
		ID: fmt.Sprintf("%x:%x:%x:%x", guid[0:2], guid[2:4], guid[4:6], guid[6:8]),
		// A node gives the number of the port at which the query came in.
		Port: strconv.Itoa(int(info[offsetLocalPort])),
	}
	description, err := get(nodeDescription)
	if err != nil {
		return nil, err
	}
	node.Name = readable(text.CString(description))
	return node, nil
}
