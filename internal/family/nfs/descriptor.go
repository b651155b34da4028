package nfs

import (
	"errors"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor describes the family.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilyNFS},
		Sources: sources,
		Doctor:  family.Doctor{Hints: hints, Review: review},
		Top: family.Top{
			Lines: topLines,
			Errors: family.ErrorsOf("rdma.nfs.",
				"server.errors", "server.sq_starve", "server.sq_full",
				"client.bad_xids", "client.bad_reply_count", "client.failed_marshal_count", "client.mrs_recycled", "client.mrs_orphaned"),
			CPUColumns: []family.CPUColumn{{Title: "NFS WC", Metric: semconv.NFSServerCompletions}},
		},
	}
}

func hints(exam *family.Examination) []family.Finding {
	if exam.Env.EBPF || !exam.IsOK(semconv.FamilyNFS) {
		return nil
	}
	return []family.Finding{{
		Verdict: family.Note, Family: string(semconv.FamilyNFS),
		Message: "the server's completions and latency are off", Remedy: "--ebpf, as root with tracefs mounted",
	}}
}

// review makes a note of a server counter that has grown too long for the kernel to print (svcrdma_counter_handler in
// net/sunrpc/xprtrdma/svc_rdma.c). That happens on any busy server, and does not mean that the host is unhealthy.
func review(_ *family.Examination, _ collect.Status, findings []family.Finding) []family.Finding {
	for i := range findings {
		if errors.Is(findings[i].Cause, syscall.EFAULT) {
			findings[i].Verdict = family.Note
		}
	}
	return findings
}

func topLines(table *rates.Table) []family.Line {
	return append(serverLines(table), clientLines(table)...)
}

func serverLines(table *rates.Table) []family.Line {
	calls := table.Named(semconv.NFSServerPrefix + "recv")
	completions := table.Named(semconv.NFSServerCompletions)
	// On a busy server, sq_starve is soon the only counter that is still short enough for the kernel to print.
	starved := table.Named(semconv.NFSServerPrefix + "sq_starve")
	if len(calls)+len(completions)+len(starved) == 0 {
		return nil
	}
	if len(completions) > 0 {
		calls = completions.Where(semconv.OperationKey, "receive").Where(semconv.CompletionStatusKey, "success")
	}
	read := table.Named(semconv.NFSServerIO).Where(semconv.OperationKey, "read")
	failures := completions.Where(semconv.CompletionStatusKey, "error").Rate()
	return []family.Line{family.SummaryLine("NFS", failures.Value > 0, "server  calls %s  RDMA Read %s  starved %s  errors %s",
		calls.Rate().In("/s"), read.Rate().In("B/s"), starved.Rate().In("/s"), failures.In("/s"))}
}

// clientLines returns a line for each server that is mounted.
func clientLines(table *rates.Table) []family.Line {
	var lines []family.Line
	for _, sends := range table.Named(semconv.NFSClientPrefix + "sends") {
		connects := table.Named(semconv.NFSClientPrefix+"connect_count").Like(sends, semconv.ServerAddressKey).Rate()
		lines = append(lines, family.SummaryLine("NFS", connects.Value > 0, "client of %.30s  calls %s  connects %s",
			sends.Attribute(semconv.ServerAddressKey), sends.Rate.In("/s"), connects.In("/s")))
	}
	return lines
}
