package doctor

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/fault"
)

// statusFindings says how the reads of one family and device went.
func statusFindings(exam *family.Examination, status collect.Status, hooks family.Doctor) []Finding {
	findings := errorFindings(status)
	if hooks.Review != nil {
		findings = hooks.Review(exam, status, findings)
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == Problem }) {
		return findings
	}

	first := Finding{Family: string(status.Family), Device: status.Device}
	switch {
	case status.CutOff:
		// The engine names what it cut off among the status's errors. Whatever a family makes of those, this is not "ok".
		first.Verdict = Problem
		first.Message = "not all of it was read in time"
		first.Remedy = "raise --read-timeout"
	case status.Up:
		first.Verdict = OK
		first.Message = summary(exam, status, hooks)
	}
	if first.Message == "" {
		return findings
	}
	return slices.Insert(findings, 0, first)
}

func summary(exam *family.Examination, status collect.Status, hooks family.Doctor) string {
	if hooks.Summary != nil {
		return hooks.Summary(exam, status)
	}
	return family.ReadSeries(exam.PointsOf(status.Family, status.Device))
}

// errorFindings returns a finding for each different error of the status.
func errorFindings(status collect.Status) []Finding {
	if status.Absence != nil && len(status.Problems) == 0 && !status.CutOff {
		return []Finding{errorFinding(status, Absent, status.Absence)}
	}
	var findings []Finding
	seen := map[string]bool{}
	for _, err := range status.Problems {
		if seen[err.Error()] {
			continue
		}
		seen[err.Error()] = true
		if fault.IsAbsent(err) {
			findings = append(findings, errorFinding(status, Note, err))
		} else {
			findings = append(findings, errorFinding(status, Problem, err))
		}
	}
	return findings
}

func errorFinding(status collect.Status, verdict Verdict, err error) Finding {
	// The line starts with the family's name already, so "RDS: " need not follow it.
	message := strings.TrimPrefix(fault.WithoutRemedy(err), strings.ToUpper(string(status.Family))+": ")
	return Finding{Verdict: verdict, Family: string(status.Family), Device: status.Device, Message: message, Remedy: fault.Remedy(err), Cause: err}
}
