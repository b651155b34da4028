// Package top turns successive collections into screens of rates. The tables of ports and of jobs are its own. Every
// other line, which counters are errors, and each column of the per-CPU view come from the families' descriptors.
package top

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/fault"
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

// View is one of the screens. Its value is what --view takes.
type View string

// The views.
const (
	Ports  View = "ports"
	Jobs   View = "jobs"
	Checks View = "checks"
	CPUs   View = "cpus"
)

// Views has the views in the order in which Tab goes through them.
var Views = []View{Ports, Jobs, Checks, CPUs}

// Configure adds what top needs to the user's options.
func Configure(config *collect.Config) {
	// Values for each CPU are always read, since a key switches to them.
	config.PerCPU = true
	// This tells a device that is gone from one that has been renamed, whichever metrics are selected.
	config.CheckInputs = append(config.CheckInputs, semconv.DeviceInfo)
	// A message would be written across the screen, so problems are part of the frame.
	config.OnError = nil
}

// Collection is what one frame is made from.
type Collection struct {
	At time.Time

	points   []snapshot.Point
	host     *check.Snapshot
	findings []check.Finding
}

// Collect reads the host once.
func Collect(ctx context.Context, engine *collect.Engine) Collection {
	c := Collection{At: time.Now()}
	c.points = snapshot.Take(ctx, engine)
	c.host = check.Last(engine)
	c.findings = families.Checks().Continuous().Failing(c.host)
	return c
}

// Model holds what top has seen so far. Its zero value is ready.
type Model struct {
	last    Collection
	table   rates.Table
	errors  errorLog
	devices deviceLog
}

// Update takes the next collection.
func (m *Model) Update(c Collection) {
	m.last = c
	m.table.WithHistory = trafficMetrics
	m.table.Update(c.points, c.At)
	m.errors.update(&m.table)
	m.devices.update(c, m.table.Clock())
}

// Screen returns a view of the last collection, with its tables laid out for a width. Other lines may be longer; see [Wrap].
func (m *Model) Screen(view View, width int) []Line {
	if m.last.host == nil {
		return []Line{{Text: "Reading…"}}
	}
	var lines []Line
	problems := m.problemLines()
	switch view {
	case Ports:
		lines = m.overview(width)
	case Jobs:
		lines = m.jobsView(width)
	case Checks:
		lines = m.checksView()
	case CPUs:
		lines = m.cpusView()
	}
	if len(problems) > 0 {
		lines = slices.Concat(lines, []Line{{}}, problems)
	}
	return lines
}

// overview returns what is wrong, the ports, and a few lines for each other family that the host has.
func (m *Model) overview(width int) []Line {
	lines := slices.Concat(m.devices.goneLines(), worstFindingLines(m.last.findings), m.unreadLines(), m.portLines(width))

	var summaries []Line
	for _, d := range families.All() {
		if d.Top.Lines != nil {
			summaries = append(summaries, d.Top.Lines(&m.table)...)
		}
		if !isOfPorts(d) {
			summaries = append(summaries, m.errors.lines(subject{family: d.Names[0]}, "  ", "")...)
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

// unreadLines returns a line with the readers that are down, if there are any.
func (m *Model) unreadLines() []Line {
	var readers []string
	for _, s := range m.table.Named(semconv.ReaderUp) {
		if s.Int == 0 {
			readers = append(readers, strings.TrimSpace(s.Attribute(semconv.ReaderNameKey)+" "+s.Attribute(semconv.DeviceNameKey)))
		}
	}
	if len(readers) == 0 {
		return nil
	}
	return []Line{family.Linef(Alarm, "! not read: %s", strings.Join(readers, ", "))}
}

// problemLines says why something could not be read. It leaves out what a host simply does not have, as that would stay
// on the screen for ever.
func (m *Model) problemLines() []Line {
	const maxProblems = 3
	var lines []Line
	for _, status := range m.last.host.Statuses {
		for _, problem := range status.Problems {
			line := family.Linef(Warning, "see 'otelrdma doctor': %s", problem)
			if !fault.IsAbsent(problem) && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if more := len(lines) - maxProblems; more > 0 {
		return append(lines[:maxProblems], family.Linef(Warning, "and %d more", more))
	}
	return lines
}
