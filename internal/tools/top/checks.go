package top

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/semconv"
)

// These checks put a word of their own in a port's row. Their names are public, and so do not change.
const (
	speedCheck        = "port_speed"
	unresponsiveCheck = "unresponsive"
)

// maxCheckLines leaves room for the ports when much is wrong at once.
const maxCheckLines = 5

// worstFindingLines returns a line for each of the worst findings.
func worstFindingLines(findings []check.Finding) []Line {
	var lines []Line
	for _, f := range findings[:min(len(findings), maxCheckLines)] {
		lines = append(lines, findingLine(f, ""))
	}
	if more := len(findings) - len(lines); more > 0 {
		lines = append(lines, family.Linef(Warning, "! and %d more; press f, or use --view checks", more))
	}
	return lines
}

func findingLine(f check.Finding, indent string) Line {
	return family.Linef(styleOf(f), "%s! %s: %s", indent, f.Status, f.Line())
}

func styleOf(f check.Finding) family.Style {
	if f.Status == check.Failed {
		return Alarm
	}
	return Warning
}

// findingsAt returns the findings about a port and about its device. For a device, it returns those about all its ports too.
func (m *Model) findingsAt(at check.Place) []check.Finding {
	return slices.DeleteFunc(slices.Clone(m.last.findings), func(f check.Finding) bool {
		return f.Device != at.Device || f.Port != at.Port && f.Port != 0 && at.Port != 0
	})
}

func hasCheck(findings []check.Finding, name string) bool {
	return slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Check == name })
}

// checksView returns every finding, with the name of its check and what to do.
func (m *Model) checksView() []Line {
	lines := slices.Concat(m.devices.goneLines(), m.unreadLines())
	if !m.last.host.Env.Wants(collect.Named(semconv.CheckFailing)) {
		return append(lines, Line{Text: "The checks are off, because --families or --metrics leaves out " + semconv.CheckFailing + "."})
	}
	for _, f := range m.last.findings {
		lines = append(lines, findingLine(f, ""), family.Linef(Plain, "    %s: %s", f.Check, f.Remedy))
	}
	if len(m.last.findings) == 0 {
		lines = append(lines, Line{Text: "No check fails or warns. 'otelrdma check --watch 5s' also judges errors."})
	}
	return lines
}
