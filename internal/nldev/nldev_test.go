package nldev

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/netlink/netlinktest"
)

// The lab tests these against the kernel. Here are the replies that it does not give.

func answering(reply []byte) Conn {
	return Conn{&netlink.Conn{Socket: &netlinktest.Peer{Reply: reply}}}
}

var (
	attribute = netlinktest.Attribute
	number    = netlinktest.Number
	message   = netlinktest.Message
	done      = netlinktest.Done
)

var (
	counters = attribute(attrCounters|0x8000,
		attribute(81, attribute(attrCounterName, []byte("out_of_buffer\x00")), attribute(0), number(attrCounterValue, 1<<40)),
		attribute(81, attribute(attrCounterName, []byte("disabled\x00"))))
	pair = func(qp, pid, kind uint64) []byte {
		return attribute(20, number(attrQPNumber, qp), number(attrPID, pid), number(attrQPType, kind))
	}
	set = func(id uint64, pairs ...[]byte) []byte {
		return attribute(78, number(attrSetID, id), attribute(attrQPs, pairs...), counters)
	}
	objects = append(message(nldevBase,
		attribute(attrQPs, pair(1, 7, 2), pair(2, 7, 4), pair(3, 8, 4)),
		attribute(attrMRs, attribute(41, number(attrMRLength, 1<<64-1)), attribute(41, number(attrMRLength, 4096))),
		attribute(attrSets, set(1, pair(1, 0, 0), pair(2, 0, 0)), set(2, pair(2, 0, 0), pair(3, 0, 0)))), done...)
)

func TestCountersDoNotAllocate(t *testing.T) {
	c := answering(message(nldevBase, counters))
	var got []Counter
	if allocations := testing.AllocsPerRun(10, func() { got, _ = c.Counters(Port{}, got) }); allocations > 0 || !slices.Equal(got, []Counter{{"out_of_buffer", 1 << 40}}) {
		t.Errorf("%v with %v allocations", got, allocations)
	}
}

func TestOwnership(t *testing.T) {
	got, err := answering(objects).Ownership(1)
	values := []Counter{{"out_of_buffer", 1 << 40}}
	want := Ownership{
		Holdings: []Holding{
			{Owner: Owner{PID: 7}, Type: "qp", Count: 2, States: StateCounts{unknownState: 2}},
			{Owner: Owner{PID: 8}, Type: "qp", Count: 1, States: StateCounts{unknownState: 1}},
			{Type: "mr", Count: 2, Bytes: 4096},
		},
		Sets: []CounterSet{{ID: 1, Owner: Owner{PID: 7}, QPType: -1, Counters: values}, {ID: 2, QPType: 4, Counters: values}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestBadReplies(t *testing.T) {
	for name, c := range map[string]struct {
		reply  []byte
		want   error
		broken bool
	}{
		"a refusal":      {netlinktest.Refusal(syscall.EINVAL), syscall.EINVAL, false},
		"cut short":      {message(nldevBase, counters)[:30], fault.ErrMalformed, true},
		"a wrong length": {message(nldevBase, attribute(attrPortState, []byte{1, 2, 3})), fault.ErrMalformed, true},
		"no state":       {message(nldevBase, counters), fault.ErrMalformed, true},
	} {
		conn := answering(c.reply)
		if _, err := conn.Status(Port{}, Status{}); !errors.Is(err, c.want) || conn.Broken() != c.broken {
			t.Errorf("%s: %v, broken %v", name, err, conn.Broken())
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(objects)
	f.Add(message(nldevBase, counters, attribute(attrPortState, []byte{4}), attribute(attrPhysState, []byte{5})))
	c := answering(nil)
	f.Fuzz(func(t *testing.T, reply []byte) {
		c.Reset(&netlinktest.Peer{Reply: reply})
		_, _ = c.Devices()
		_, _ = c.Status(Port{}, Status{})
		_, _ = c.Ownership(0)
		got, err := c.Counters(Port{}, nil)
		for _, counter := range got {
			if err != nil || !bytes.Contains(reply, []byte(counter.Name)) {
				t.Errorf("%q is not in the reply (%v)", counter.Name, err)
			}
		}
	})
}
