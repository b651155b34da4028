package rds

import (
	"encoding/binary"
	"net/netip"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// State is the state of a connection.
type State string

// The states. Only Oracle's RDS has StateError.
const (
	StateConnected  State = "connected"
	StateConnecting State = "connecting"
	StateDown       State = "down"
	StateError      State = "error"
)

// Endpoints identify a connection.
type Endpoints struct {
	Local, Peer netip.Addr
	TOS         int // -1 where the kernel does not report it: IPv6 outside Oracle's RDS, and old kernels
}

// Connection is the first path of a connection between two addresses.
type Connection struct {
	Endpoints
	Transport string // infiniband (RoCE too), tcp or loopback
	State     State
	// Messages since the connection was made or, over TCP, since the peer last restarted.
	Sent, Received uint64
}

// The IPv6 tables repeat the IPv4 entries, but the one of connections leaves out their TOS.
var connectionTables = []table{
	{name: "connections", option: 10001, shortestRow: 41, addressBytes: 4},
	{name: "IPv6 connections", option: 10011, shortestRow: 65, addressBytes: 16},
}

// endpoints decodes two addresses, and the TOS that follows them after a gap. mapped says that they are IPv4
// addresses in an IPv6 table.
func (t table) endpoints(fields []byte, gap int) (ends Endpoints, mapped bool) {
	local, _ := netip.AddrFromSlice(fields[:t.addressBytes])
	peer, _ := netip.AddrFromSlice(fields[t.addressBytes:][:t.addressBytes])
	ends = Endpoints{Local: local.Unmap(), Peer: peer.Unmap(), TOS: -1}
	if at := 2*t.addressBytes + gap; at < len(fields) {
		ends.TOS = int(fields[at])
	}
	return ends, local.Is4In6()
}

// Connections lists the connections of the caller's network namespace.
func (r *Reader) Connections() ([]Connection, error) {
	var connections []Connection
	var errs fault.List
	for _, t := range connectionTables {
		rows, err := r.rows(t)
		if err != nil {
			// A kernel may have been built without IPv6.
			if t.addressBytes == 4 || !fault.IsAbsent(err) {
				errs.Add(err)
			}
			continue
		}
		for row := range rows {
			if connection, repeated := t.connection(row); !repeated {
				connections = append(connections, connection)
			}
		}
	}
	return connections, errs.Err()
}

// connection decodes struct rds_info_connection or rds6_info_connection of include/uapi/linux/rds.h.
// repeated says that the IPv4 table has this connection too.
func (t table) connection(row []byte) (c Connection, repeated bool) {
	const (
		sequences     = 16
		transportSize = 16
	)
	ends, mapped := t.endpoints(row[sequences:], transportSize+1)
	rest := row[sequences+2*t.addressBytes:]
	return Connection{
		Endpoints: ends,
		Transport: string(text.CString(rest[:transportSize])),
		State:     stateOf(rest[transportSize]),
		// The kernel gives the next sequence numbers, and the first is 1.
		Sent:     max(binary.NativeEndian.Uint64(row), 1) - 1,
		Received: max(binary.NativeEndian.Uint64(row[8:]), 1) - 1,
	}, mapped
}

// stateOf decodes the RDS_INFO_CONNECTION_FLAG bits of include/uapi/linux/rds.h. Only Oracle's RDS has flagError.
func stateOf(flags byte) State {
	const (
		flagConnecting = 0x02
		flagConnected  = 0x04
		flagError      = 0x08
	)
	switch {
	case flags&flagError != 0:
		return StateError
	case flags&flagConnected != 0:
		return StateConnected
	case flags&flagConnecting != 0:
		return StateConnecting
	}
	return StateDown
}

// Queues counts the messages that wait on a connection.
type Queues struct {
	Send       uint64 // not yet sent
	Retransmit uint64 // sent and not yet acknowledged
	Receive    uint64 // not yet read by the application
}

// queueTable is the pair of tables that list the messages of one queue.
type queueTable struct {
	name                   string
	ipv4Option, ipv6Option int
	count                  func(*Queues)
}

var (
	sendQueue       = queueTable{"send queue", 10003, 10012, func(q *Queues) { q.Send++ }}
	retransmitQueue = queueTable{"retransmit queue", 10004, 10013, func(q *Queues) { q.Retransmit++ }}
	receiveQueue    = queueTable{"receive queue", 10005, 10014, func(q *Queues) { q.Receive++ }}
)

// OutgoingQueues has an entry for each connection on which something waits to be sent or acknowledged. It does not
// read Receive. The kernel walks every waiting message for it, under locks.
func (r *Reader) OutgoingQueues() (map[Endpoints]Queues, error) {
	return r.queues(sendQueue, retransmitQueue)
}

// Queues is [Reader.OutgoingQueues] with Receive, and is not safe on every host.
//
// A received message points to its connection without keeping it alive, and rds_inc_info_copy and rds6_inc_info_copy in
// net/rds/recv.c follow that pointer. So the kernel reads freed memory if a message still waits on a socket after its
// transport's module was unloaded or, in kernels that deliver across network namespaces, its namespace was deleted.
func (r *Reader) Queues() (map[Endpoints]Queues, error) {
	return r.queues(sendQueue, retransmitQueue, receiveQueue)
}

// queues counts rows, which are struct rds_info_message or rds6_info_message of include/uapi/linux/rds.h.
func (r *Reader) queues(tables ...queueTable) (map[Endpoints]Queues, error) {
	all := map[Endpoints]Queues{}
	var errs fault.List
	for _, queue := range tables {
		// The IPv6 table has everything. The IPv4 one serves only where that is missing: kernels that
		// have IPv6 in RDS give 0.0.0.0 for both addresses of its outgoing messages.
		t := table{name: queue.name, option: queue.ipv6Option, shortestRow: 49, addressBytes: 16}
		rows, err := r.rows(t)
		if fault.IsAbsent(err) {
			t = table{name: queue.name, option: queue.ipv4Option, shortestRow: 25, addressBytes: 4}
			rows, err = r.rows(t)
		}
		if err != nil {
			errs.Add(err)
			continue
		}
		for row := range rows {
			const (
				sequenceAndLength = 12
				portsAndFlags     = 5
			)
			ends, _ := t.endpoints(row[sequenceAndLength:], portsAndFlags)
			if ends.Local.IsUnspecified() {
				errs.Add(fault.Absent("RDS "+queue.name, "the kernel does not say whose its messages are", ""))
				break
			}
			queues := all[ends]
			queue.count(&queues)
			all[ends] = queues
		}
	}
	return all, errs.Err()
}
