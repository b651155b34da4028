package rds

import (
	"github.com/otelrdma/otelrdma/internal/fault"
)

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
	sendQueue       = queueTable{"send queue", optionSendMessages, optionIPv6SendMessages, func(q *Queues) { q.Send++ }}
	retransmitQueue = queueTable{"retransmit queue", optionRetransmitMessages, optionIPv6RetransmitMessages, func(q *Queues) { q.Retransmit++ }}
	receiveQueue    = queueTable{"receive queue", optionReceiveMessages, optionIPv6ReceiveMessages, func(q *Queues) { q.Receive++ }}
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
