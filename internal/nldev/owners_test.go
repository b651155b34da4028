package nldev

import (
	"encoding/binary"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/netlink/netlinktest"
)

// dumper answers each dump with its datagrams, one a read, and then repeats the last for ever.
type dumper struct {
	replies map[uint16][][]byte // by command; one that is missing lists nothing
	command uint16
	request []byte
	reads   int // of the last dump
}

func (d *dumper) Write(request []byte) (int, error) {
	d.request = slices.Clone(request)
	d.command = binary.NativeEndian.Uint16(request[4:]) - nldevBase
	d.reads = 0
	return len(request), nil
}

func (d *dumper) Read(into []byte) (int, error) {
	reply := done
	if replies := d.replies[d.command]; replies != nil {
		reply = replies[min(d.reads, len(replies)-1)]
	}
	d.reads++
	size := copy(into, reply)
	copy(into[8:12], d.request[8:12]) // the sequence number
	return size, nil
}

func listing(nest uint16, entries ...[]byte) []byte {
	return message(nldevBase, number(attrDeviceIndex, 1), attribute(nest, entries...))
}

func TestMessagesWithoutSets(t *testing.T) {
	empty, first, second := listing(attrSets), listing(attrSets, set(4)), listing(attrSets, set(5))
	for name, c := range map[string]struct {
		replies     [][]byte
		sets, reads int
		tooLarge    bool
	}{
		"the first set is too large":    {replies: [][]byte{empty}, sets: 0, reads: 2, tooLarge: true},
		"a later set is too large":      {replies: [][]byte{first, empty}, sets: 1, reads: 3, tooLarge: true},
		"two datagrams came out small":  {replies: [][]byte{empty, first, empty, second, done}, sets: 2, reads: 5},
		"the last entries were skipped": {replies: [][]byte{first, empty, done}, sets: 1, reads: 3},
	} {
		socket := &dumper{replies: map[uint16][][]byte{commandQPGet: {listing(attrQPs, pair(1, 7, 2)), done}, commandStatGet: c.replies}}
		conn := Conn{&netlink.Conn{Socket: socket}}
		got, err := conn.Ownership(1)
		if err != nil || len(got.Holdings) != 1 || len(got.Sets) != c.sets || got.SetTooLarge != c.tooLarge {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
		// A socket with an abandoned dump must not be used again.
		if socket.reads != c.reads || conn.Broken() != c.tooLarge {
			t.Errorf("%s: %d reads, want %d; broken: %v", name, socket.reads, c.reads, conn.Broken())
		}
	}
}

// Part of the objects must not pass for all of them.
func TestObjectThatNeverFitsIsAnError(t *testing.T) {
	for command, nest := range map[uint16]uint16{commandQPGet: attrQPs, commandCQGet: attrCQs, commandMRGet: attrMRs} {
		socket := &dumper{replies: map[uint16][][]byte{command: {listing(nest, pair(1, 7, 2)), listing(nest)}}}
		got, err := (Conn{&netlink.Conn{Socket: socket}}).Ownership(1)
		if !errors.Is(err, errEntryTooLarge) || got.Holdings != nil || socket.reads != 3 {
			t.Errorf("command %d: %+v, %v after %d reads", command, got, err, socket.reads)
		}
	}
}

func TestStatesOfQueuePairs(t *testing.T) {
	var pairs [][]byte
	for _, state := range []byte{3, 6, 3, 0, 7, 255} {
		pairs = append(pairs, attribute(20, number(attrPID, 7), attribute(attrQPState, []byte{state})))
	}
	socket := &dumper{replies: map[uint16][][]byte{commandQPGet: {listing(attrQPs, pairs...), done}}}
	got, err := (Conn{&netlink.Conn{Socket: socket}}).Ownership(1)
	want := []Holding{{Owner: Owner{PID: 7}, Type: "qp", Count: 6, States: StateCounts{0: 1, 3: 2, 6: 1, unknownState: 2}}}
	if diff := cmp.Diff(want, got.Holdings); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestFailingQueryCostsOnlyQueuePairsAndSets(t *testing.T) {
	socket := &dumper{replies: map[uint16][][]byte{
		commandQPGet:   {listing(attrQPs, pair(1, 7, 2)), netlinktest.Refusal(syscall.ENOSYS)},
		commandMRGet:   {listing(attrMRs, attribute(41, number(attrMRLength, 4096))), done},
		commandStatGet: {listing(attrSets, set(4, pair(1, 0, 0))), done},
	}}
	conn := Conn{&netlink.Conn{Socket: socket}}
	got, err := conn.Ownership(1)
	want := Ownership{Holdings: []Holding{{Type: "mr", Count: 1, Bytes: 4096}}, QueryFailure: syscall.ENOSYS}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}

	// A device that has gone refuses every list.
	if _, err := answering(netlinktest.Refusal(syscall.EINVAL)).Ownership(1); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("got %v, want EINVAL", err)
	}
}
