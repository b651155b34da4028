package top

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/family"
)

// maxCheckLines leaves room for the ports when much is wrong at once.
const maxCheckLines = 5

// CheckLines returns a line for each of the worst findings.
func CheckLines(findings []check.Finding) []Line {
	var lines []Line
	for _, f := range findings[:min(len(findings), maxCheckLines)] {
		style := Warning
		if f.Status == check.Failed {
			style = Alarm
		}
		lines = append(lines, family.Linef(style, "! %s: %s", f.Status, f.Line()))
	}
	if more := len(findings) - len(lines); more > 0 {
		lines = append(lines, family.Linef(Warning, "! and %d more; see 'otelrdma check'", more))
	}
	return lines
}
