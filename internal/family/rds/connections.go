package rds

import (
	"maps"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

// connections has what the mapping needs for the metrics of connections.
type connections struct {
	count, up, status, messages, queued *collect.Metric
	// shared has the series that are, or have been, a sum of several connections.
	shared map[connectionKey]bool
}

// connectionKey is what the attributes of a connection's series are made of.
type connectionKey struct {
	rds.Endpoints
	transport string
}

func newConnections() connections {
	return connections{
		count:    collect.Named(semconv.RDSConnectionCount),
		up:       collect.Named(semconv.RDSConnectionUp),
		status:   collect.Named(semconv.RDSConnectionStatus),
		messages: collect.Named(semconv.RDSConnectionMessages),
		queued:   collect.Named(semconv.RDSConnectionQueueSize),
	}
}

func (m *mapping) reportConnections(out *collect.Output, modules rds.Modules) {
	wantsPeers := m.Wants(m.up, m.status, m.messages, m.queued)
	if !wantsPeers && !m.Wants(m.count) {
		return
	}
	out.Begin(nil, "connections")
	list, err := m.reader.Connections()
	out.Fail(err)
	// IPv4 and IPv6 connections have a table each, and a count from only one of them would be too low.
	if err == nil {
		m.reportCounts(out, modules, list)
	}
	if wantsPeers {
		merged := m.mergeAlike(list, err == nil)
		m.reportPeers(out, modules, merged)
	}
}

// reportCounts gives every loaded transport a series for each state, so that its count falls to 0 when the last
// connection closes. Only Oracle's kernels have the state "error", so that gets a series only while it is in use.
func (m *mapping) reportCounts(out *collect.Output, modules rds.Modules, list []rds.Connection) {
	counts := map[string]map[rds.State]uint64{}
	var transports []string
	addTransport := func(transport string) {
		if counts[transport] == nil {
			counts[transport] = map[rds.State]uint64{}
			transports = append(transports, transport)
		}
	}
	if modules.IB != 0 {
		addTransport("infiniband")
	}
	if modules.TCP != 0 {
		addTransport("tcp")
	}
	for _, c := range list {
		addTransport(c.Transport)
		counts[c.Transport][c.State]++
	}
	for _, transport := range transports {
		for _, state := range []rds.State{rds.StateConnected, rds.StateConnecting, rds.StateDown, rds.StateError} {
			if count := counts[transport][state]; count > 0 || state != rds.StateError {
				out.Level(m.count, out.Labels().Text(semconv.RDSTransportKey, transport).Text(semconv.RDSStateKey, string(state)), count)
			}
		}
	}
}

var errReceiveQueueLeftOut = fault.Absent("RDS receive queue",
	"not read, because the kernel can follow a freed connection while it lists that queue",
	"unsafe reads (--unsafe-reads) add it; the send and retransmit queues are read without")

// readQueues returns the lengths of each connection's queues, or nil if they cannot be read.
func (m *mapping) readQueues(out *collect.Output) map[rds.Endpoints]rds.Queues {
	read := m.reader.Queues
	if !m.UnsafeReads {
		read = m.reader.OutgoingQueues
		// Nothing is wrong with the host, so only doctor says this and the log does not.
		if m.Explain {
			out.Note(errReceiveQueueLeftOut)
		}
	}
	queues, err := read()
	if err != nil {
		// The failure gets a section of its own. Otherwise the engine would hold the counters of closed connections.
		out.Begin(nil, "queues")
		out.Fail(err)
		out.Begin(nil, "connections")
		return nil
	}
	return queues
}

// reportPeers reports the series of each connection.
func (m *mapping) reportPeers(out *collect.Output, modules rds.Modules, list []rds.Connection) {
	var queues map[rds.Endpoints]rds.Queues
	if m.Wants(m.queued) && len(list) > 0 {
		queues = m.readQueues(out)
	}
	// The table of IPv6 connections has no type of service (TOS), so such a row gets the queues of every TOS together.
	withoutTOS := map[rds.Endpoints]rds.Queues{}
	for ends, q := range queues {
		ends.TOS = -1
		sum := withoutTOS[ends]
		withoutTOS[ends] = rds.Queues{Send: sum.Send + q.Send, Retransmit: sum.Retransmit + q.Retransmit, Receive: sum.Receive + q.Receive}
	}
	for _, c := range list {
		labels := out.Labels().Text(semconv.RDSTransportKey, c.Transport).Text(semconv.LocalAddressKey, c.Local.String()).
			Text(semconv.PeerAddressKey, c.Peer.String()).Int(semconv.RDSTOSKey, c.TOS)
		out.Flag(m.up, labels, c.State == rds.StateConnected)
		out.Level(m.status, labels.Text(semconv.RDSStateKey, string(c.State)), 1)
		reading := series.Reading{Identity: series.Identity{Object: modules.Core}}
		if m.shared[connectionKey{c.Endpoints, c.Transport}] {
			reading.Rule = series.Sum
		}
		reading.Value = c.Sent
		out.Count(m.messages, labels.Text(semconv.DirectionKey, semconv.Transmit), reading)
		reading.Value = c.Received
		out.Count(m.messages, labels.Text(semconv.DirectionKey, semconv.Receive), reading)
		if queues != nil {
			q := queues[c.Endpoints]
			if c.TOS < 0 {
				q = withoutTOS[c.Endpoints]
			}
			out.Level(m.queued, labels.Text(semconv.RDSQueueKey, "send"), q.Send)
			out.Level(m.queued, labels.Text(semconv.RDSQueueKey, "retransmit"), q.Retransmit)
			if m.UnsafeReads {
				out.Level(m.queued, labels.Text(semconv.RDSQueueKey, "receive"), q.Receive)
			}
		}
	}
}

// mergeAlike merges the rows that differ only in a TOS that the kernel does not give, since they share one series. The
// merged row is connected if all of them are. Their order does not show which row is which, so their messages are
// added up before they are compared with the last reading.
func (c *connections) mergeAlike(list []rds.Connection, complete bool) []rds.Connection {
	merged := make([]rds.Connection, 0, len(list))
	places := make(map[connectionKey]int, len(list))
	shared := map[connectionKey]bool{}
	if !complete {
		maps.Copy(shared, c.shared) // The rows that could not be read are held, and may come back.
	}
	for _, row := range list {
		key := connectionKey{row.Endpoints, row.Transport}
		at, seen := places[key]
		// A series still counts as a sum when only one of its connections is left, because that is when its value falls.
		if seen || c.shared[key] {
			shared[key] = true
		}
		if !seen {
			places[key] = len(merged)
			merged = append(merged, row)
			continue
		}
		merged[at].Sent += row.Sent
		merged[at].Received += row.Received
		if row.State != rds.StateConnected {
			merged[at].State = row.State
		}
	}
	c.shared = shared
	return merged
}
