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
	TOS         int // -1 where the kernel does not tell: IPv6 outside Oracle's RDS, and old kernels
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

// endpoints decodes two addresses, and the TOS that follows them after a gap. It refuses the IPv6 tables' IPv4 entries.
func (t table) endpoints(fields []byte, gap int) (Endpoints, bool) {
	local, _ := netip.AddrFromSlice(fields[:t.addressBytes])
	peer, _ := netip.AddrFromSlice(fields[t.addressBytes:][:t.addressBytes])
	ends := Endpoints{Local: local, Peer: peer, TOS: -1}
	if at := 2*t.addressBytes + gap; at < len(fields) {
		ends.TOS = int(fields[at])
	}
	return ends, !local.Is4In6() && !peer.Is4In6()
}

// each visits the rows of tables. A kernel without IPv6 lacks its tables, which is no fault.
func (r *Reader) each(tables []table, visit func(table, []byte)) error {
	var errs fault.List
	for _, t := range tables {
		rows, err := r.rows(t)
		if err != nil {
			if t.addressBytes == 4 || !fault.IsAbsent(err) {
				errs.Add(err)
			}
			continue
		}
		for row := range rows {
			visit(t, row)
		}
	}
	return errs.Err()
}

// Connections lists the connections of the caller's network namespace.
func (r *Reader) Connections() ([]Connection, error) {
	var connections []Connection
	err := r.each(connectionTables, func(t table, row []byte) {
		const sequences, transportSize = 16, 16
		ends, ok := t.endpoints(row[sequences:], transportSize+1)
		if !ok {
			return
		}
		rest := row[sequences+2*t.addressBytes:]
		connections = append(connections, Connection{
			Endpoints: ends,
			Transport: string(text.CString(rest[:transportSize])),
			State:     stateOf(rest[transportSize]),
			// The kernel gives the next sequence numbers, and the first is 1.
			Sent:     max(binary.NativeEndian.Uint64(row), 1) - 1,
			Received: max(binary.NativeEndian.Uint64(row[8:]), 1) - 1,
		})
	})
	return connections, err
}

func stateOf(flags byte) State {
	for _, candidate := range []struct {
		flag  byte
		state State
	}{{8, StateError}, {4, StateConnected}, {2, StateConnecting}} {
		if flags&candidate.flag != 0 {
			return candidate.state
		}
	}
	return StateDown
}

// Queues counts the messages that wait on a connection.
type Queues struct {
	Send       uint64 // not yet sent
	Retransmit uint64 // sent and not yet acknowledged
	Receive    uint64 // not yet read by the application
}

// Queues has an entry for each connection on which something waits. The kernel walks every waiting
// message for it, under locks.
func (r *Reader) Queues() (map[Endpoints]Queues, error) {
	all := map[Endpoints]Queues{}
	var errs fault.List
	for i, queue := range []struct {
		name  string
		count func(*Queues)
	}{
		{"send queue", func(q *Queues) { q.Send++ }},
		{"retransmit queue", func(q *Queues) { q.Retransmit++ }},
		{"receive queue", func(q *Queues) { q.Receive++ }},
	} {
		errs.Add(r.each([]table{
			{name: queue.name, option: 10003 + i, shortestRow: 25, addressBytes: 4},
			{name: "IPv6 " + queue.name, option: 10012 + i, shortestRow: 49, addressBytes: 16},
		}, func(t table, row []byte) {
			const sequenceAndLength, portsAndFlags = 12, 5
			if ends, ok := t.endpoints(row[sequenceAndLength:], portsAndFlags); ok {
				queues := all[ends]
				queue.count(&queues)
				all[ends] = queues
			}
		}))
	}
	return all, errs.Err()
}
