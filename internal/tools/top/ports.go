package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// trafficMetrics are those whose history the table of ports draws.
var trafficMetrics = []string{semconv.PortIO, semconv.PortPackets}

const portTransmitWait = semconv.PortPrefix + "xmit_wait"

// The layout of the table. The history takes the width that the other columns leave, if that is enough to be of use.
const (
	portColumns     = "%s %-6s %5s %8s %8s %4s"
	peakColumn      = " %5s"
	minNameWidth    = 8
	minHistoryWidth = len("HISTORY")
)

// maxPausedShare is the share of the time that a port may be paused before its row becomes a warning.
const maxPausedShare = 0.03

// port has the series of one port.
type port struct {
	check.Place
	rates.List
}

// congestionColumn is a column after the history. It is left out if no port has a value for it.
type congestionColumn struct {
	title  string
	series func(port) rates.List
	format func(rates.List) string
}

var congestionColumns = []congestionColumn{
	{"ECN/s", func(p port) rates.List { return p.Named(semconv.PortECNMarks) }, formatRate},
	{"CNP/s", func(p port) rates.List { return p.Named(semconv.PortCNPPackets) }, formatRate},
	{"PAUSE", func(p port) rates.List { return p.Named(semconv.PauseTime) }, formatPausedShare},
	{"WAIT/s", port.transmitWaits, formatRate},
}

func formatRate(series rates.List) string { return series.Rate().Short() }

func formatPausedShare(series rates.List) string {
	return pausedShare(series).PercentOf(rates.Known(1))
}

// pausedShare is that of the priority and direction that were paused the longest.
func pausedShare(pauseTimes rates.List) rates.Number {
	var share rates.Number
	for _, s := range pauseTimes {
		share = share.Max(s.Rate)
	}
	return share
}

// transmitWaits has nothing for an Ethernet port. mlx5 has the file there too, but that link's waits are its pauses.
func (p port) transmitWaits() rates.List {
	if len(p.Named(semconv.PortInfo).Where(semconv.LinkLayerKey, "Ethernet")) > 0 {
		return nil
	}
	return p.Named(portTransmitWait)
}

// peak is the highest rate of the last minute in either direction, in bytes a second.
func (p port) peak() rates.Number {
	var peak rates.Number
	for _, s := range p.Named(semconv.PortIOPeak) {
		peak = peak.Max(rates.Known(s.Float))
	}
	return peak
}

// portLayout has what all rows of the table agree on.
type portLayout struct {
	nameWidth, historyWidth int
	congestion              []congestionColumn
	// hasPeaks is set if the traffic of any port is sampled.
	hasPeaks bool
}

func newPortLayout(ports []port, gone []*device, width int) portLayout {
	layout := portLayout{hasPeaks: slices.ContainsFunc(ports, func(p port) bool { return p.peak().Known })}
	for _, column := range congestionColumns {
		if slices.ContainsFunc(ports, func(p port) bool { return len(column.series(p)) > 0 }) {
			layout.congestion = append(layout.congestion, column)
		}
	}
	longestName := minNameWidth
	for _, p := range ports {
		longestName = max(longestName, widthOf(p.Name()))
	}
	for _, d := range gone {
		longestName = max(longestName, widthOf(d.Name))
	}
	// A name is never cut, since two could then look alike. The history gives way to it, and then the end of the row.
	layout.nameWidth = longestName
	if free := width - widthOf(layout.heading().Text) - 1; free >= minHistoryWidth {
		layout.historyWidth = min(free, rates.HistoryLength)
	}
	return layout
}

func (l portLayout) heading() Line {
	row := fmt.Sprintf(portColumns, pad("PORT", l.nameWidth), "STATE", "SPEED", "RECEIVE", "TRANSMIT", "LOAD")
	if l.hasPeaks {
		row += fmt.Sprintf(peakColumn, "PEAK")
	}
	if l.historyWidth > 0 {
		row += " " + pad("HISTORY", l.historyWidth)
	}
	for _, column := range l.congestion {
		row += " " + column.title
	}
	return tableRow(Heading, row)
}

// portLines returns the table of ports.
func (m *Model) portLines(width int) []Line {
	ports := portsOf(&m.table)
	gone := m.devices.gone()
	layout := newPortLayout(ports, gone, width)

	var blocks []portBlock
	for _, p := range ports {
		lines := slices.Concat([]Line{p.row(layout, m.findingsAt(p.Place))}, m.errors.lines(subject{Place: p.Place}, "  ", ""), p.saturatedLines())
		blocks = append(blocks, portBlock{p.Place, lines})
	}
	for _, d := range gone {
		blocks = append(blocks, portBlock{check.Place{Device: d.Name}, []Line{m.devices.goneRow(d, pad(d.Name, layout.nameWidth))}})
	}
	if len(blocks) == 0 && len(m.errors.places()) == 0 {
		if len(m.last.host.Env.Devices.Include) > 0 {
			return []Line{{Text: "No port was found on the devices that --devices names."}}
		}
		return nil
	}
	// What is left are the errors of whole devices, and of ports that are no longer there.
	for _, at := range m.errors.places() {
		if !slices.ContainsFunc(ports, func(p port) bool { return p.Place == at }) {
			blocks = append(blocks, portBlock{check.Place{Device: at.Device}, m.errors.lines(subject{Place: at}, "  ", " on "+at.Name())})
		}
	}

	// A host can have hundreds of virtual functions, so they go last.
	rank := func(b portBlock) int {
		if m.last.host.IsVirtual(check.Place{Device: b.Device}) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(blocks, func(a, b portBlock) int { return cmp.Or(rank(a)-rank(b), comparePlaces(a.Place, b.Place)) })
	lines := []Line{layout.heading()}
	for _, block := range blocks {
		lines = append(lines, block.lines...)
	}
	return lines
}

// portBlock has lines of the table that stay together.
type portBlock struct {
	check.Place
	lines []Line
}

// portsOf returns the ports that are in use.
func portsOf(table *rates.Table) []port {
	byPlace := map[check.Place]rates.List{}
	for _, s := range table.All() {
		if strings.HasPrefix(s.Name, semconv.PortPrefix) && s.Attributes.HasValue(semconv.PortNumberKey) {
			at := check.PlaceOf(&s.Point)
			byPlace[at] = append(byPlace[at], s)
		}
	}
	var ports []port
	for at, series := range byPlace {
		ports = append(ports, port{at, series})
	}
	return slices.DeleteFunc(ports, port.isUnused)
}

// isUnused reports whether the port is one that an embedded switch keeps for a function that does not exist.
// There can be hundreds of those, and they are always down.
func (p port) isUnused() bool {
	return len(p.Named(semconv.PortInfo).Where(semconv.RepresentorKey, "true").Where(semconv.InterfaceKey, "")) > 0
}

// traffic is that of a port or a device, in bytes or, if the driver counts no bytes, in packets.
type traffic struct {
	rates.List
	inPackets bool
}

func trafficOf(series rates.List) traffic {
	if bytes := series.Named(semconv.PortIO); len(bytes) > 0 {
		return traffic{List: bytes}
	}
	return traffic{List: series.Named(semconv.PortPackets), inPackets: true}
}

func (t traffic) rate(direction string) rates.Number {
	return t.Where(semconv.DirectionKey, direction).Rate()
}

func (t traffic) format(direction string) string {
	if t.inPackets {
		return t.rate(direction).In("p/s")
	}
	return t.rate(direction).Times(8).In("b/s")
}

// row takes the findings about the port and its device.
func (p port) row(layout portLayout, findings []check.Finding) Line {
	state, style := p.markedState(findings)
	if pausedShare(p.Named(semconv.PauseTime)).Value > maxPausedShare {
		style = max(style, Warning)
	}
	speed := p.Named(semconv.PortSpeed).Total()
	if p.state() == stateDown {
		// InfiniBand gives a port without a link a speed too, which means nothing.
		speed = rates.Number{}
	}
	traffic := trafficOf(p.List)
	capacity := speed
	if traffic.inPackets {
		// Packets cannot be compared with the port's speed, so there is no load.
		capacity = rates.Number{}
	}
	load := traffic.rate(semconv.Receive).Max(traffic.rate(semconv.Transmit)).PercentOf(capacity)

	row := fmt.Sprintf(portColumns, pad(p.Name(), layout.nameWidth), state, speed.Times(8).Short(),
		traffic.format(semconv.Receive), traffic.format(semconv.Transmit), load)
	if layout.hasPeaks {
		row += fmt.Sprintf(peakColumn, p.peak().Times(8).Short())
	}
	if layout.historyWidth > 0 {
		var history []float64
		if traffic.Rate().Known { // Otherwise old bars would pass for the latest.
			history = busiestHistory(traffic.List)
		}
		fullBar := capacity.Value
		if fullBar == 0 && len(history) > 0 {
			fullBar = slices.Max(history)
		}
		row += " " + sparkline(history, fullBar, layout.historyWidth)
	}
	for _, column := range layout.congestion {
		row += fmt.Sprintf(" %*s", len(column.title), column.format(column.series(p)))
	}
	return tableRow(style, row)
}

// These are two of the words for a port's state.
const (
	stateUp   = "up"
	stateDown = "DOWN"
)

// markedState adds the checks' verdict to the state. It ends in "!" if a check fails or warns, and so tells a port that
// has lost its link from one that never had a cable.
func (p port) markedState(findings []check.Finding) (string, family.Style) {
	state := p.state()
	switch {
	case hasCheck(findings, unresponsiveCheck):
		state = "HUNG"
	case hasCheck(findings, speedCheck):
		state = "SLOW"
	}
	switch {
	case len(findings) > 0:
		return state + "!", styleOf(findings[0]) // The worst comes first.
	case state == stateUp:
		return state, Plain
	}
	return state, Warning
}

func (p port) state() string {
	// These are values of enum ib_port_state in include/rdma/ib_verbs.h.
	const (
		initializing = 2
		armed        = 3
		active       = 4
		recovering   = 5
	)
	state := p.Named(semconv.PortState).Total()
	up := p.Named(semconv.PortUp).Total() // The essential preset has this, but not the state.
	switch {
	case !state.Known && !up.Known:
		return "?"
	case state.Value == active || up.Value == 1:
		return stateUp
	case state.Value == initializing:
		return "INIT"
	case state.Value == armed:
		return "ARMED"
	case state.Value == recovering:
		return "DEFER"
	}
	return stateDown
}

// busiestHistory returns, for each past collection, the rate of the direction that had more traffic. The histories may
// differ in length, and all end at the last collection.
func busiestHistory(traffic rates.List) []float64 {
	length := 0
	for _, s := range traffic {
		length = max(length, len(s.History))
	}
	var busiest []float64
	for _, direction := range []string{semconv.Receive, semconv.Transmit} {
		// A bond can have a series for each member.
		sums := make([]float64, length)
		for _, s := range traffic.Where(semconv.DirectionKey, direction) {
			for i, rate := range s.History {
				sums[length-len(s.History)+i] += rate
			}
		}
		for i, other := range busiest {
			sums[i] = max(sums[i], other)
		}
		busiest = sums
	}
	return busiest
}

// saturatedLines returns a line with the counters that can no longer rise, if there are any.
func (p port) saturatedLines() []Line {
	var saturated []string
	for _, s := range p.Named(semconv.PortCounterSaturated) {
		saturated = append(saturated, s.Attribute(semconv.CounterNameKey))
	}
	if len(saturated) == 0 {
		return nil
	}
	slices.Sort(saturated)
	return []Line{family.Linef(Warning, "  ! saturated: %s", strings.Join(saturated, ", "))}
}
