package nldev

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/netlink"
)

// Owner is a process or a kernel module. Both are empty for a process outside our PID namespace.
type Owner struct {
	PID    uint32 `json:"pid,omitempty"`
	Module string `json:"module,omitempty"`
}

// Holding is what one owner has of one type of object on one port.
type Holding struct {
	Owner
	Type  string `json:"type"`           // qp, cq or mr
	Port  uint32 `json:"port,omitempty"` // 0 unless a queue pair is bound to one
	Count uint64 `json:"count"`
	Bytes uint64 `json:"bytes,omitempty"` // of memory regions
	// States is for queue pairs. It is zero in a recording that was made before states were read.
	States StateCounts `json:"states,omitzero"`
}

// unknownState follows the last value of enum ib_qp_state in include/rdma/ib_verbs.h, which is IB_QPS_ERR.
const unknownState = 7

// StateCounts says how many queue pairs are in each state, by the values of enum ib_qp_state.
// The last entry is for any other value.
type StateCounts [unknownState + 1]uint64

// CounterSet is a set of hardware counters that an administrator has bound to queue pairs.
type CounterSet struct {
	ID       uint32    `json:"id"`
	Port     uint32    `json:"port"`
	Owner    Owner     `json:"owner"`   // empty unless all its queue pairs have the same
	QPType   int       `json:"qp_type"` // -1 unless all its queue pairs have the same
	Counters []Counter `json:"counters"`
}

// Ownership says who holds a device's objects.
type Ownership struct {
	Holdings []Holding    `json:"holdings"`
	Sets     []CounterSet `json:"sets,omitempty"` // in the order of their ids
	// SetTooLarge says that the kernel could not list the set after the last of Sets, and so none after that either.
	SetTooLarge bool `json:"set_too_large,omitempty"`
	// QueryFailure is the driver's error for one queue pair, at which the kernel ended their list. If it is set, there
	// are no holdings of queue pairs, and no sets, whose owners are known only from that list.
	QueryFailure syscall.Errno `json:"query_failure,omitempty"`
}

// dumpLimit ends a dump that would keep a driver busy for too long, as the driver is asked about every queue pair.
const dumpLimit = 30 * time.Second

var errDumpTooLong = fmt.Errorf("listing the device's objects took over %v", dumpLimit)

// maxEmptyReplies in a row end a dump.
//
// If an entry does not fit a datagram, res_get_common_dumpit in drivers/infiniband/core/nldev.c sends a message without
// entries and tries the same entry again, for ever. That happens to a counter set, which lists all its queue pairs, and
// each try costs a firmware command. One empty message proves nothing, though: the kernel also sends one if it was short
// of memory and took a small datagram (netlink_dump in net/netlink/af_netlink.c), or if the driver passed over the last objects.
const maxEmptyReplies = 2

var errEntryTooLarge = errors.New("an object does not fit the kernel's netlink reply")

type queuePair struct {
	owner Owner
	kind  int
}

type ownershipQuery struct {
	conn       Conn
	device     uint32
	deadline   time.Time
	result     Ownership
	rows       map[Holding]int // the index in result.Holdings, by a Holding without its counts
	queuePairs map[uint32]queuePair
}

func (c Conn) newOwnershipQuery(device uint32) *ownershipQuery {
	return &ownershipQuery{
		conn:       c,
		device:     device,
		deadline:   time.Now().Add(dumpLimit),
		rows:       map[Holding]int{},
		queuePairs: map[uint32]queuePair{},
	}
}

// CounterSets is Ownership with the sets alone, and without their owners. It spares the driver the questions about each queue pair.
func (c Conn) CounterSets(device uint32) (Ownership, error) {
	return c.newOwnershipQuery(device).withSets()
}

// Ownership lists a device's queue pairs, completion queues, memory regions and counter sets.
func (c Conn) Ownership(device uint32) (Ownership, error) {
	q := c.newOwnershipQuery(device)
	if err := q.listQueuePairs(); err != nil {
		return Ownership{}, err
	}
	if err := q.list("cq", commandCQGet, attrCQs); err != nil {
		return Ownership{}, err
	}
	if err := q.list("mr", commandMRGet, attrMRs); err != nil {
		return Ownership{}, err
	}
	if q.result.QueryFailure != 0 {
		return q.result, nil
	}
	return q.withSets()
}

func (q *ownershipQuery) list(objectType string, command, nest uint16) error {
	return q.dump(command, nest, func(entry netlink.Attributes) { q.addObject(objectType, entry) })
}

// listQueuePairs must come first. The kernel ends the list with the error of the first queue pair that the driver
// cannot be asked about (fill_res_qp_entry_query in nldev.c), and there is no way to go on after that one. mlx5 always
// fails for a queue pair that spreads packets over several receive queues (mlx5_ib_query_qp in hw/mlx5/qp.c).
//
// An error that concerns the whole device is taken for such a failure too, but the next list then meets it again.
func (q *ownershipQuery) listQueuePairs() error {
	err := q.list("qp", commandQPGet, attrQPs)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	if !isErrno || q.conn.Broken() {
		return err
	}
	// Part of the queue pairs must not pass for all of them.
	clear(q.rows)
	q.result = Ownership{QueryFailure: errno}
	return nil
}

func (q *ownershipQuery) withSets() (Ownership, error) {
	err := q.dump(commandStatGet, attrSets, q.addSet, argument{attrStatResource, attrQPs})
	if errors.Is(err, errEntryTooLarge) {
		q.result.SetTooLarge = true
		return q.result, nil
	}
	return q.result, err
}

func (q *ownershipQuery) dump(command, nest uint16, add func(netlink.Attributes), arguments ...argument) error {
	return q.conn.dumpObjects(q.deadline, command, nest, add, append(arguments, argument{attrDeviceIndex, q.device})...)
}

// dumpObjects gives each entry of a list of a device's objects to add.
func (c Conn) dumpObjects(deadline time.Time, command, nest uint16, add func(netlink.Attributes), arguments ...argument) error {
	emptyReplies := 0
	return c.ask(command, netlink.Dump, func(reply []byte) error {
		var bad bool
		emptyReplies++
		for a := netlink.Parse(reply, &bad); a.Find(nest); {
			for entries := a.Nested(); entries.Next(); {
				add(entries.Nested())
				emptyReplies = 0
			}
		}
		switch {
		case bad:
			return netlink.ErrMalformed
		case emptyReplies == maxEmptyReplies:
			return errEntryTooLarge
		case time.Now().After(deadline):
			return errDumpTooLong
		}
		return nil
	}, arguments...)
}

// addObject counts one entry of fill_res_qp_entry, fill_res_cq_entry or fill_res_mr_entry in nldev.c.
func (q *ownershipQuery) addObject(objectType string, a netlink.Attributes) {
	key := Holding{Type: objectType}
	var length, number, qpType uint64
	state := unknownState
	for a.Next() {
		switch a.Kind {
		case attrPortIndex:
			key.Port = uint32(a.Number())
		case attrPID:
			key.PID = uint32(a.Number())
		case attrKernelName:
			key.Module = string(a.Text())
		case attrMRLength:
			length = a.Number()
		case attrQPNumber:
			number = a.Number()
		case attrQPType:
			qpType = a.Number()
		case attrQPState:
			state = int(min(a.Number(), uint64(unknownState)))
		}
	}
	if objectType == "qp" {
		q.queuePairs[uint32(number)] = queuePair{owner: key.Owner, kind: int(uint8(qpType))}
	}
	row, known := q.rows[key]
	if !known {
		row = len(q.result.Holdings)
		q.rows[key] = row
		q.result.Holdings = append(q.result.Holdings, key)
	}
	q.result.Holdings[row].Count++
	if objectType == "qp" {
		q.result.Holdings[row].States[state]++
	}
	// A region that pages in the whole address space on demand claims the largest length and pins nothing.
	if int64(length) > 0 {
		q.result.Holdings[row].Bytes += length
	}
}

// addSet decodes one entry of fill_res_counter_entry in nldev.c.
func (q *ownershipQuery) addSet(a netlink.Attributes) {
	set := CounterSet{QPType: -1}
	for a.Next() {
		switch a.Kind {
		case attrPortIndex:
			set.Port = uint32(a.Number())
		case attrSetID:
			set.ID = uint32(a.Number())
		case attrCounters:
			set.Counters = counterTable.decode(a.Nested(), nil)
		case attrQPs:
			set.Owner, set.QPType = q.common(a.Nested())
		}
	}
	q.result.Sets = append(q.result.Sets, set)
}

// common returns the owner and the type that all of the listed queue pairs share.
func (q *ownershipQuery) common(entries netlink.Attributes) (Owner, int) {
	shared := queuePair{kind: -1}
	first := true
	for entries.Next() {
		a := entries.Nested()
		if !a.Find(attrQPNumber) {
			continue
		}
		pair, known := q.queuePairs[uint32(a.Number())]
		if !known {
			continue
		}
		if first {
			shared = pair
			first = false
		}
		if pair.owner != shared.owner {
			shared.owner = Owner{}
		}
		if pair.kind != shared.kind {
			shared.kind = -1
		}
	}
	return shared.owner, shared.kind
}
