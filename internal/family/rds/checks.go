package rds

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

var checks = check.Table{{Name: "rds_connection", Needs: []string{semconv.RDSConnectionCount}, Now: checkConnections}}

// checkConnections fails a host only if all of a transport's connections are dead. RDS never gives a connection up
// (rds_queue_reconnect in net/rds/threads.c), so a peer that has gone away leaves a dead one on every other host.
//
// The kernel does not say which device a dead connection would use.
func checkConnections(s *check.Snapshot, r check.Reporter) {
	counts := s.Points(semconv.RDSConnectionCount)
	for _, p := range counts {
		if p.Attribute(semconv.RDSStateKey) != string(rds.StateConnected) {
			continue
		}
		transport := p.Attribute(semconv.RDSTransportKey)
		var all int64
		for _, other := range counts {
			if other.Attribute(semconv.RDSTransportKey) == transport {
				all += other.Int
			}
		}
		if all == p.Int {
			continue
		}
		status := check.Warning
		if p.Int == 0 {
			status = check.Failed
		}
		r.Report(status, check.Place{}, "find the peers with 'otelrdma show --rds-peers --metrics rdma.rds.connection.up', and try each with rds-ping",
			"%d of %d RDS connections over %s are not connected", all-p.Int, all, transport)
	}
}
