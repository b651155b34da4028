package rds

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

type connections struct{ count, up, status, messages, queued *collect.Metric }

func newConnections() connections {
	return connections{
		collect.Named(semconv.RDSConnectionCount), collect.Named(semconv.RDSConnectionUp), collect.Named(semconv.RDSConnectionStatus),
		collect.Named(semconv.RDSConnectionMessages), collect.Named(semconv.RDSConnectionQueueSize),
	}
}

func (m *mapping) reportConnections(out *collect.Output, modules rds.Modules) {
	peers := m.Wants(m.up, m.status, m.messages, m.queued)
	if !peers && !m.Wants(m.count) {
		return
	}
	out.Begin(nil, "connections")
	list, err := m.reader.Connections()
	if out.Fail(err); err == nil { // a count from one table of two would be wrong
		m.reportCounts(out, modules, list)
	}
	if peers {
		m.reportPeers(out, modules, list)
	}
}

// reportCounts gives every loaded transport all states, so that the last connection to go leaves a 0.
func (m *mapping) reportCounts(out *collect.Output, modules rds.Modules, list []rds.Connection) {
	counts := map[string]map[rds.State]uint64{}
	var transports []string
	add := func(transport string) map[rds.State]uint64 {
		if counts[transport] == nil {
			counts[transport], transports = map[rds.State]uint64{}, append(transports, transport)
		}
		return counts[transport]
	}
	if modules.IB != 0 {
		add("infiniband")
	}
	if modules.TCP != 0 {
		add("tcp")
	}
	for _, c := range list {
		add(c.Transport)[c.State]++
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

// readQueues returns nil if they cannot be read.
func (m *mapping) readQueues(out *collect.Output) map[rds.Endpoints]rds.Queues {
	read := m.reader.Queues
	if !m.UnsafeReads {
		read = m.reader.OutgoingQueues
		if m.Explain { // nothing is wrong with the host, so the log says nothing
			out.Note(errReceiveQueueLeftOut)
		}
	}
	queues, err := read()
	if err != nil {
		out.Begin(nil, "queues") // apart, or the counters of connections that are gone would be held
		out.Fail(err)
		out.Begin(nil, "connections")
		return nil
	}
	return queues
}

func (m *mapping) reportPeers(out *collect.Output, modules rds.Modules, list []rds.Connection) {
	var queues map[rds.Endpoints]rds.Queues
	if m.Wants(m.queued) && len(list) > 0 {
		queues = m.readQueues(out)
	}
	withoutTOS := map[rds.Endpoints]rds.Queues{}
	for ends, q := range queues {
		ends.TOS = -1
		sum := withoutTOS[ends]
		withoutTOS[ends] = rds.Queues{Send: sum.Send + q.Send, Retransmit: sum.Retransmit + q.Retransmit, Receive: sum.Receive + q.Receive}
	}
	for _, c := range mergeAlike(list) {
		labels := out.Labels().Text(semconv.RDSTransportKey, c.Transport).Text(semconv.LocalAddressKey, c.Local.String()).
			Text(semconv.PeerAddressKey, c.Peer.String()).Int(semconv.RDSTOSKey, c.TOS)
		out.Level(m.up, labels, collect.Flag(c.State == rds.StateConnected))
		out.Level(m.status, labels.Text(semconv.RDSStateKey, string(c.State)), 1)
		out.Count(m.messages, labels.Text(semconv.DirectionKey, semconv.Transmit), collect.Reading{Value: c.Sent, Rule: c.rule, Epoch: modules.Core})
		out.Count(m.messages, labels.Text(semconv.DirectionKey, semconv.Receive), collect.Reading{Value: c.Received, Rule: c.rule, Epoch: modules.Core})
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

// mergeAlike makes one of the rows that differ only in a TOS that the kernel does not tell. It is connected if all are.
// Their order is no guide to which is which, so their messages are added up before they are compared with the last reading.
func mergeAlike(list []rds.Connection) []merged {
	type identity struct {
		rds.Endpoints
		transport string
	}
	all := make([]merged, 0, len(list))
	places := make(map[identity]int, len(list))
	for _, c := range list {
		at, seen := places[identity{c.Endpoints, c.Transport}]
		if !seen {
			places[identity{c.Endpoints, c.Transport}], all = len(all), append(all, merged{Connection: c})
			continue
		}
		all[at].Sent, all[at].Received = all[at].Sent+c.Sent, all[at].Received+c.Received
		all[at].rule = collect.Summed
		if c.State != rds.StateConnected {
			all[at].State = c.State
		}
	}
	return all
}

type merged struct {
	rds.Connection
	rule collect.Rule
}
