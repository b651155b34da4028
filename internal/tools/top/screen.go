// Package top turns successive collections into screens of rates. The table of ports is its own. Every other line,
// and each column of the per-CPU view, comes from a family's descriptor.
package top

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Line is a line of the screen.
type Line = family.Line

// The styles of a line.
const (
	Plain   = family.Plain
	Heading = family.Heading
	Warning = family.Warning
	Alarm   = family.Alarm
)

// Model holds what top has seen so far. Its zero value is ready.
type Model struct{ table rates.Table }

// Update takes a collection that was made at the given time.
func (m *Model) Update(points []snapshot.Point, at time.Time) {
	m.table.WithHistory = trafficMetrics
	m.table.Update(points, at)
}

// Overview returns the main view: what could not be read, the ports, and a few lines for each other family that the
// host has.
func (m *Model) Overview(width int) []Line {
	var lines []Line
	for _, s := range m.table.Named(semconv.ReaderUp) {
		if s.Int == 0 {
			lines = append(lines, family.Linef(Alarm, "! not read: %s %s", s.Attribute(semconv.ReaderNameKey), s.Attribute(semconv.DeviceNameKey)))
		}
	}
	lines = append(lines, portLines(&m.table, width)...)

	var summaries []Line
	for _, d := range families.All() {
		if d.Top.Lines != nil {
			summaries = append(summaries, d.Top.Lines(&m.table)...)
		}
	}
	summaries = append(summaries, ownerLines(&m.table)...)
	if len(summaries) > 0 {
		lines = append(lines, Line{})
		lines = append(lines, summaries...)
	}

	if len(lines) == 0 {
		return []Line{{Text: "No RDMA was found. 'otelrdma doctor' says why; 'otelrdma top --demo' shows this view."}}
	}
	return lines
}
