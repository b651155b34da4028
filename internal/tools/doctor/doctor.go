// Package doctor says what is read on a host, and why the rest is not. It reports how each read went, and takes all
// that is particular to a family from that family's descriptor.
package doctor

import (
	"context"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/snapshot"
)

// Finding is one line of the report.
type Finding = family.Finding

// Verdict says how serious a finding is.
type Verdict = family.Verdict

// The verdicts. Only a Problem makes a host unhealthy.
const (
	OK      = family.OK
	Absent  = family.Absent
	Note    = family.Note
	Problem = family.Problem
)

// Examine collects once, and returns the findings in the order of the families.
func Examine(ctx context.Context, engine *collect.Engine) []Finding {
	exam := &family.Examination{Env: engine.Env()}
	exam.Points = snapshot.Take(ctx, engine)
	exam.Statuses = engine.Statuses()
	return report(exam, families.All())
}

func report(exam *family.Examination, descriptors []family.Descriptor) []Finding {
	var order []string
	doctors := map[string]family.Doctor{}
	for _, d := range descriptors {
		for _, name := range d.Names {
			order = append(order, string(name))
			doctors[string(name)] = d.Doctor
		}
	}

	for _, status := range exam.Statuses {
		exam.Findings = append(exam.Findings, statusFindings(exam, status, doctors[string(status.Family)])...)
	}
	for _, d := range descriptors {
		if d.Doctor.Hints != nil {
			exam.Findings = append(exam.Findings, d.Doctor.Hints(exam)...)
		}
	}
	findings := exam.Findings
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Family) - slices.Index(order, b.Family) })

	if !slices.ContainsFunc(exam.Statuses, mayBePresent) {
		findings = append(findings, Finding{
			Verdict: Problem, Family: "host",
			Message: "no RDMA was found that can be read, so nothing would be exported",
			Remedy:  "see the lines above; try 'otelrdma show --demo'",
		})
	}
	return findings
}

// mayBePresent reports whether the host has what the status is about, or the collection ended before that was known.
func mayBePresent(status collect.Status) bool {
	return status.Absence == nil || status.CutOff
}
