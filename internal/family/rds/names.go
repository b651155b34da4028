package rds

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/semconv"
)

// counterMetrics returns the metric of each known counter, by the kernel's name for it. A transport's counters begin
// with the transport's name (net/rds/ib_stats.c and tcp_stats.c), so that ib_ack_sent is rdma.rds.ib.ack_sent.
func counterMetrics() map[string]*collect.Metric {
	metrics := family.CountersBelow(semconv.RDSPrefix)
	for _, transport := range []string{"ib", "tcp"} {
		for name, metric := range family.CountersBelow(semconv.RDSPrefix + transport + ".") {
			metrics[transport+"_"+name] = metric
		}
	}
	return metrics
}

// These select the counters that only kernels before Linux 6 have, and those that only Oracle's have.
var (
	oldCounters    = collect.Filter{Include: []string{"ib_[rt]x_cq_call", "ib_rdma_mr_[a-z]*"}}
	oracleCounters = collect.Filter{Include: []string{"send_ping", "recv_pong", "*_hb_*", "*_mprds_*", "*_payload_*", "qos_*"}}
)

// currentKernelLacks reports whether a release of Linux 6 or later is known not to have the named counter.
func currentKernelLacks(release, counter string) bool {
	isOracle := strings.Contains(release, "uek")
	return oldCounters.Allows(counter) || oracleCounters.Allows(counter) && !isOracle
}
