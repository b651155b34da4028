package cm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

const coverage = "The family `cm` needs the module `ib_cm` and an InfiniBand or RoCE port. It does not see queue pairs that programs connect by themselves, as NCCL does. " +
	"A physical port always has five series: `req` and `rej` in both directions, and the retries of `req`. Any other begins when it has counted something. " +
	"To save reads, a message that follows no new request, such as the end of an old connection, may show a minute late, or five on a port that has never had a request. " +
	"A virtual function has no series until its first request, which may show five minutes late."

// Descriptor describes the family.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilyCM},
		Sources: sources,
		Checks:  checks,
		Doctor:  family.Doctor{Hints: hints},
		Top:     family.Top{Lines: topLines, Errors: topErrors},
		Manual:  family.Manual{Coverage: coverage},
	}
}

// hints names the ports on which most requests have gone unanswered. A few retries since the boot are usual.
func hints(exam *family.Examination) []family.Finding {
	sent := map[check.Place]int64{}
	for p := range snapshot.Named(exam.Points, semconv.CMMessages) {
		if p.Attribute(semconv.CMMessageTypeKey) == request && p.Attribute(semconv.DirectionKey) == semconv.Transmit {
			sent[check.PlaceOf(p)] = p.Int
		}
	}
	var findings []family.Finding
	for p := range snapshot.Named(exam.Points, semconv.CMRetries) {
		at := check.PlaceOf(p)
		if p.Attribute(semconv.CMMessageTypeKey) == request && sent[at] > 0 && p.Int > sent[at]/2 {
			findings = append(findings, family.Finding{
				Verdict: family.Note, Family: string(semconv.FamilyCM), Device: at.Device,
				Message: fmt.Sprintf("%d of the %d requests for a connection that port %d has sent were retries", p.Int, sent[at], at.Port),
				Remedy:  retriesRemedy,
			})
		}
	}
	return findings
}

// topLines returns one line for all ports, unless none has ever had a request.
func topLines(table *rates.Table) []family.Line {
	requests := table.Named(semconv.CMMessages).Where(semconv.CMMessageTypeKey, request)
	if requests.Total().Value == 0 {
		return nil
	}
	rejections := table.Named(semconv.CMMessages).Where(semconv.CMMessageTypeKey, rejection)
	retries := table.Named(semconv.CMRetries).Where(semconv.CMMessageTypeKey, request).Rate()
	rate := func(list rates.List, direction string) string {
		return list.Where(semconv.DirectionKey, direction).Rate().In("/s")
	}
	return []family.Line{family.SummaryLine("CM", retries.Value > 0, "requests out %s  in %s  rejections in %s  out %s  retries %s",
		rate(requests, semconv.Transmit), rate(requests, semconv.Receive),
		rate(rejections, semconv.Receive), rate(rejections, semconv.Transmit), retries.In("/s"))}
}

// topErrors leaves out the messages that end a connection. When both sides do so at once, the kernel counts a
// duplicate or a retry, and nothing is wrong.
func topErrors(table *rates.Table) []family.ErrorSeries {
	var found []family.ErrorSeries
	add := func(s *rates.Series, name, detail string) {
		label := fmt.Sprintf("%s[%s,%s]", name, check.PlaceOf(&s.Point).Name(), detail)
		found = append(found, family.ErrorSeries{Series: s, Label: label})
	}
	for _, s := range table.Named(semconv.CMMessages).Where(semconv.CMMessageTypeKey, rejection) {
		add(s, "rejections", s.Attribute(semconv.DirectionKey))
	}
	for _, s := range slices.Concat(table.Named(semconv.CMRetries), table.Named(semconv.CMDuplicates)) {
		messageType := s.Attribute(semconv.CMMessageTypeKey)
		if messageType != "dreq" && messageType != "drep" {
			add(s, strings.TrimPrefix(s.Name, "rdma.port.cm."), messageType)
		}
	}
	return found
}
