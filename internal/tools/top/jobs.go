package top

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

const (
	jobHeading = "JOB OR POD, AND ITS DEVICES"
	jobColumns = "%s %6s %8s %7s %9s %9s"
	// jobColumnsWidth is the width of all columns but the first.
	jobColumnsWidth = 44
	// atMost goes before the traffic of a device that has other holders too.
	atMost = "≤"
)

// These say what to do if the view has nothing, or not all.
const (
	ownersAreOff   = "Owners are off. To see who holds the devices, run 'otelrdma top --owners'."
	ownersFiltered = "The owners' metrics are left out by --essential-metrics, --families or --metrics. Run top without that."
	noHolders      = "No process is known to hold a device yet. If one does, 'otelrdma doctor --owners' says what cannot be read."
	hiddenHolders  = "Unknown processes have ended, or cannot be seen from here. Run top as root in the host's PID namespace (hostPID)."
	wholeDevices   = "Traffic and errors are those of whole devices; " + atMost + " marks those that are shared."
	untracked      = "What is made through DEVX, as UCX makes its queues, is not listed."
)

// jobTable makes the rows of the view by job or pod.
type jobTable struct {
	*Model
	nameWidth       int
	holdersByDevice map[string][]holder
	seriesByDevice  map[string]rates.List
}

// jobsView returns each job or pod, with the devices that it holds.
func (m *Model) jobsView(width int) []Line {
	lines := slices.Concat(m.devices.goneLines(), m.unreadLines())
	env := m.last.host.Env
	holders := holdersOf(&m.table)
	switch {
	case !env.Owners:
		return append(lines, Line{Text: ownersAreOff})
	case !env.Exports(collect.Named(semconv.OwnerResourceCount)):
		return append(lines, Line{Text: ownersFiltered})
	case len(holders) == 0:
		return append(lines, Line{Text: noHolders}, Line{Text: untracked})
	}

	t := m.newJobTable(holders, width)
	lines = append(lines, tableRow(Heading, fmt.Sprintf(jobColumns, pad(jobHeading, t.nameWidth), "QPS", "IN ERROR", "MEMORY", "RECEIVE", "TRANSMIT")))
	for _, h := range holders {
		lines = append(lines, t.holderLines(h)...)
		for _, device := range h.devices() {
			lines = append(lines, t.deviceLines(h, device)...)
		}
	}
	lines = append(lines, Line{}, Line{Text: wholeDevices}, Line{Text: untracked})
	if slices.ContainsFunc(holders, func(h holder) bool { return h.holderID == hiddenProcesses }) {
		lines = append(lines, Line{Text: hiddenHolders, Style: Warning})
	}
	return lines
}

func (m *Model) newJobTable(holders []holder, width int) *jobTable {
	t := &jobTable{Model: m, nameWidth: len(jobHeading), holdersByDevice: map[string][]holder{}, seriesByDevice: map[string]rates.List{}}
	for _, h := range holders {
		t.nameWidth = max(t.nameWidth, min(widthOf(h.title()), width-jobColumnsWidth))
		for _, device := range h.devices() {
			t.nameWidth = max(t.nameWidth, widthOf("  "+device))
			t.holdersByDevice[device] = append(t.holdersByDevice[device], h)
		}
	}
	for _, name := range trafficMetrics {
		for _, s := range m.table.Named(name) {
			device := s.Attribute(semconv.DeviceNameKey)
			t.seriesByDevice[device] = append(t.seriesByDevice[device], s)
		}
	}
	return t
}

// holderLines returns the holder's totals. A title that is too long for its column gets a line of its own.
func (t *jobTable) holderLines(h holder) []Line {
	if widthOf(h.title()) <= t.nameWidth {
		return []Line{t.row(h.title(), h.List, h.devices())}
	}
	totals := t.row("  in all", h.List, h.devices())
	return []Line{family.Linef(totals.Style, "%s", h.title()), totals}
}

// deviceLines returns what a holder has of one device, and all that is wrong with that device.
func (t *jobTable) deviceLines(h holder, device string) []Line {
	const indent = "    "
	whole := check.Place{Device: device}
	lines := []Line{t.row("  "+device, h.Where(semconv.DeviceNameKey, device), []string{device})}
	if others := t.sharers(h, device); others != "" {
		lines = append(lines, family.Linef(Plain, "%sshared with %s", indent, others))
	}
	for _, f := range t.findingsAt(whole) {
		lines = append(lines, findingLine(f, indent))
	}
	lines = append(lines, t.errors.lines(subject{Place: whole, holder: h.holderID}, indent, " on its own queue pairs")...)
	for _, at := range t.errors.places() {
		if at.Device == device {
			lines = append(lines, t.errors.lines(subject{Place: at}, indent, " on "+at.Name())...)
		}
	}
	return lines
}

// sharers names the device's other holders. It only counts them beyond the first few, as each has rows of its own.
func (t *jobTable) sharers(h holder, device string) string {
	const maxNames = 3
	var names []string
	for _, other := range t.holdersByDevice[device] {
		if other.holderID != h.holderID {
			names = append(names, other.name())
		}
	}
	if more := len(names) - maxNames; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), more)
	}
	return strings.Join(names, ", ")
}

func (t *jobTable) row(name string, held rates.List, devices []string) Line {
	inError := queuePairsInError(held)
	style := Plain
	mark := ""
	if inError.Value > 0 {
		style = Alarm
		mark = "! "
	}
	return tableRow(style, fmt.Sprintf(jobColumns, pad(name, t.nameWidth),
		formatCount(queuePairs(held)), mark+formatCount(inError), held.Named(semconv.OwnerMemoryUsage).Total().In("B"),
		t.traffic(devices, semconv.Receive), t.traffic(devices, semconv.Transmit)))
}

// traffic adds up the devices' traffic. The sum is unknown if any part is, since it would be too small.
func (t *jobTable) traffic(devices []string, direction string) string {
	var series rates.List
	for _, device := range devices {
		series = append(series, t.seriesByDevice[device]...)
	}
	sum := trafficOf(series)
	bound := ""
	for _, device := range devices {
		if !sum.Where(semconv.DeviceNameKey, device).Where(semconv.DirectionKey, direction).Rate().Known {
			return rates.Number{}.Short()
		}
		if len(t.holdersByDevice[device]) > 1 {
			bound = atMost
		}
	}
	return bound + sum.format(direction)
}

func formatCount(count rates.Number) string {
	if !count.Known {
		return count.Short()
	}
	return strconv.FormatFloat(count.Value, 'f', 0, 64)
}
