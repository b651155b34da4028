//go:build lab

package guest

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// These are from enum ib_qp_state.
const (
	stateInit           = 1
	stateReadyToReceive = 2
	stateReadyToSend    = 3
	stateError          = 6
)

// queuePairChange is struct ib_uverbs_modify_qp, with the fields that are not used here left blank.
type queuePairChange struct {
	Destination [16]byte
	_           [8]byte
	SourceIndex uint8
	HopLimit    uint8
	_           [4]byte
	IsGlobal    uint8
	RoutePort   uint8
	_           [32]byte

	Handle     uint32
	Mask       uint32
	_          [3]uint32
	PeerNumber uint32
	_          [2]uint32

	State   uint8
	_       uint8
	MTU     uint8
	_       [5]byte
	Port    uint8
	Timeout uint8
	Retries uint8
	_       [5]byte
}

func (v *Verbs) change(change queuePairChange) {
	encoded, _ := binary.Append(nil, binary.NativeEndian, change)
	words := make([]uint64, 1+len(encoded)/8)
	words[0] = header(modifyQP, 2*len(words), 0)
	_, _ = binary.Decode(encoded, binary.NativeEndian, words[1:])
	v.write(modifyQP, words)
}

// These are the bits of enum ib_qp_attr_mask that a reliable connection needs for each step (qp_state_table in core/verbs.c).
const (
	maskState          = 0x1
	maskInit           = 0x39
	maskReadyToReceive = 0x129181
	maskReadyToSend    = 0x12e01
)

// QueuePairInError makes a queue pair on port 1, and asks the driver to put it in the error state.
func (v *Verbs) QueuePairInError() {
	handle, _ := v.createQueuePair(reliableConnection, 1)
	v.change(queuePairChange{Handle: handle, Mask: maskInit, State: stateInit, Port: 1})
	v.change(queuePairChange{Handle: handle, Mask: maskState, State: stateError})
}

// ConnectToNobody connects a queue pair of [SoftRoCE]'s device to one that does not exist, at the guest's own address.
// It is ready to send until send is called. Nothing answers then, so it runs out of retries and fails by itself.
func (v *Verbs) ConnectToNobody() (send func()) {
	handle, _ := v.createQueuePair(reliableConnection, 1)
	queue := v.mapSendQueue()
	const (
		unusedNumber   = 0xfffff0
		mtu1024        = 3
		timeoutOf1Msec = 8
	)
	own := netip.AddrFrom16(netip.MustParseAddr(AddressA).As16())
	v.change(queuePairChange{Handle: handle, Mask: maskInit, State: stateInit, Port: 1})
	v.change(queuePairChange{
		Handle: handle, Mask: maskReadyToReceive, State: stateReadyToReceive, MTU: mtu1024, PeerNumber: unusedNumber,
		Destination: own.As16(), SourceIndex: v.gidIndex(own), HopLimit: 1, IsGlobal: 1, RoutePort: 1,
	})
	v.change(queuePairChange{Handle: handle, Mask: maskReadyToSend, State: stateReadyToSend, Timeout: timeoutOf1Msec, Retries: 1})

	return func() {
		if v.Err != nil {
			return
		}
		// The first slot is all zeros, which asks for an RDMA write of no bytes. The offset is that in struct rxe_queue_buf.
		const producerIndex = 128
		binary.NativeEndian.PutUint32(queue[producerIndex:], 1)
		// A request without work makes the driver look at the queue.
		const (
			postSend    = 28
			requestSize = 56 // of struct ib_uverbs_send_wr
		)
		v.command(postSend, []uint64{pair(handle, 0), pair(0, requestSize)}, nil)
	}
}

// mapSendQueue maps the queue that the last response describes, in the struct rxe_create_qp_resp that follows the common part.
func (v *Verbs) mapSendQueue() []byte {
	const (
		offsetWord = 12
		sizeWord   = 14
	)
	offset := pair(v.responseWord(offsetWord), v.responseWord(offsetWord+1))
	queue, err := unix.Mmap(v.FD, int64(offset), int(v.responseWord(sizeWord)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	v.Err = errors.Join(v.Err, err)
	v.mapped = append(v.mapped, queue)
	return queue
}

// Close ends the context, and with it all of its objects.
func (v *Verbs) Close() {
	for _, queue := range v.mapped {
		_ = unix.Munmap(queue)
	}
	_ = unix.Close(v.FD)
}

func (v *Verbs) gidIndex(gid netip.Addr) uint8 {
	const searched = 32
	for index := range searched {
		content, _ := os.ReadFile("/sys/class/infiniband/rxe0/ports/1/gids/" + strconv.Itoa(index))
		if found, _ := netip.ParseAddr(strings.TrimSpace(string(content))); found == gid {
			return uint8(index)
		}
	}
	v.Err = errors.Join(v.Err, errors.New("rxe0 has no GID for "+gid.String()))
	return 0
}
