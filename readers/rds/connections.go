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
	// TOS is the type of service. It is -1 where the kernel does not report it: for IPv6 outside Oracle's RDS, and in old kernels.
	TOS int
}

// Connection is a connection between two addresses. If it has several paths, the kernel describes only the first.
type Connection struct {
	Endpoints
	Transport string // infiniband (RoCE too), tcp or loopback
	State     State
	// Sent and Received count the messages since the connection was made or, over TCP, since the peer last restarted.
	Sent, Received uint64
}

// The IPv6 tables repeat the IPv4 entries, but the one of connections leaves out their TOS.
var connectionTables = []table{
	{name: "connections", option: optionConnections, shortestRow: 41, addressBytes: 4},
	{name: "IPv6 connections", option: optionIPv6Connections, shortestRow: 65, addressBytes: 16},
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
