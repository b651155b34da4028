package rds

import (
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor describes the family.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilyRDS},
		Sources: sources,
		Checks:  checks,
		Doctor:  family.Doctor{Hints: hints},
		Top: family.Top{
			Lines: topLines,
			Errors: family.ErrorsOf(semconv.RDSPrefix,
				"conn_reset", "recv_drop_bad_checksum", "recv_payload_bad_checksum", "recv_drop_old_seq", "recv_drop_no_sock", "recv_drop_dead_sock",
				"send_stuck_rm", "cong_send_error", "cong_send_blocked", "qos_threshold_exceeded",
				"ib.tx_ring_full", "ib.rx_ring_empty", "ib.rx_alloc_limit", "ib.tx_sg_mapping_failure", "ib.ack_send_failure",
				"ib.rdma_mr_8k_pool_depleted", "ib.rdma_mr_1m_pool_depleted", "ib.rdma_mr_pool_depleted"),
			CPUColumns: []family.CPUColumn{
				{Title: "RDS SENT", Metric: semconv.RDSPrefix + "send_queued"},
				{Title: "RDS RECV", Metric: semconv.RDSPrefix + "recv_queued"},
			},
		},
	}
}

func hints(exam *family.Examination) []family.Finding {
	hasPerCPU := exam.Env.EBPF && exam.Env.PerCPU
	if hasPerCPU || !exam.IsOK(semconv.FamilyRDS) {
		return nil
	}
	return []family.Finding{{
		Verdict: family.Note, Family: string(semconv.FamilyRDS),
		Message: "per-CPU values are off", Remedy: "--ebpf --per-cpu, as root",
	}}
}

func topLines(table *rates.Table) []family.Line {
	counter := func(name string) rates.List { return table.Named(semconv.RDSPrefix + name) }
	// The essential preset has only the second of these.
	if len(counter("send_queued")) == 0 && len(counter("copy_from_user")) == 0 {
		return nil
	}
	connections := table.Named(semconv.RDSConnectionCount)
	connected := connections.Where(semconv.RDSStateKey, "connected")
	resets := counter("conn_reset").Rate()
	return []family.Line{family.SummaryLine("RDS", resets.Value > 0, "%s of %s connected  in %s  out %s  sent %s  resets %s",
		connected.Total().Short(), connections.Total().Short(),
		counter("copy_to_user").Rate().In("B/s"), counter("copy_from_user").Rate().In("B/s"),
		counter("send_queued").Rate().In("/s"), resets.In("/s"))}
}
