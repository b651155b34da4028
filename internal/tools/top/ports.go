package top

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// trafficMetrics are those whose history the table of ports draws.
var trafficMetrics = []string{semconv.PortIO, semconv.PortPackets}

// errorMetrics are the counters whose rise gets a line below its port.
var errorMetrics = []string{
	semconv.PortRetransmits, semconv.PortTimeouts, semconv.PortOutOfSequence, semconv.PortOutOfBuffer, semconv.PauseStorms,
	semconv.PhyCRCErrors, semconv.PhySymbolErrors, semconv.PhyPCSSymbolErrors, semconv.PhyLinkDownEvents, semconv.PhyDiscards,
	semconv.PortPrefix + "symbol_error", semconv.PortPrefix + "link_downed", semconv.PortPrefix + "link_error_recovery",
	semconv.PortPrefix + "rcv_errors", semconv.PortPrefix + "rcv_remote_physical_errors", semconv.PortPrefix + "xmit_discards",
	semconv.PortPrefix + "local_link_integrity_errors", semconv.PortPrefix + "excessive_buffer_overrun_errors",
}

// The layout of the table. The history takes the width that the other columns leave.
const (
	portRow         = "%s %-5s %8s %8s %4s %s %6s %6s %5s"
	fixedWidth      = 52 // of all columns but the name and the history
	minNameWidth    = 8
	maxNameWidth    = 16
	minHistoryWidth = 7
)

// maxPausedShare is the share of the time that a port may be paused before its row becomes a warning.
const maxPausedShare = 0.03

// port has the series of one port.
type port struct{ rates.List }

// portLines returns the table of ports.
func portLines(table *rates.Table, width int) []Line {
	ports := portsByName(table)
	if len(ports) == 0 {
		return nil
	}
	// Shorter names go first, so that mlx5_2 comes before mlx5_10.
	names := slices.SortedFunc(maps.Keys(ports), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	longestName := names[len(names)-1]
	nameWidth := min(max(len(longestName), minNameWidth), maxNameWidth)
	historyWidth := min(max(width-fixedWidth-nameWidth, minHistoryWidth), rates.HistoryLength)

	lines := []Line{family.Linef(Heading, portRow,
		fit("PORT", nameWidth), "STATE", "RECEIVE", "TRANSMIT", "LOAD", fit("HISTORY", historyWidth), "ECN/s", "CNP/s", "PAUSE")}
	for _, name := range names {
		lines = append(lines, ports[name].row(fit(name, nameWidth), historyWidth))
		lines = append(lines, ports[name].errorLines()...)
	}
	return lines
}

// portsByName returns the ports that are in use, by names such as "mlx5_0/1".
func portsByName(table *rates.Table) map[string]port {
	ports := map[string]port{}
	for _, s := range table.All() {
		number := s.Attribute(semconv.PortNumberKey)
		if number != "" && strings.HasPrefix(s.Name, semconv.PortPrefix) {
			name := s.Attribute(semconv.DeviceNameKey) + "/" + number
			ports[name] = port{append(ports[name].List, s)}
		}
	}
	maps.DeleteFunc(ports, func(_ string, p port) bool { return p.isUnused() })
	return ports
}

// isUnused reports whether the port is one that an embedded switch keeps for a function that does not exist.
// There can be hundreds of those, and they are always down.
func (p port) isUnused() bool {
	return len(p.Named(semconv.PortInfo).Where(semconv.RepresentorKey, "true").Where(semconv.InterfaceKey, "")) > 0
}

func (p port) row(name string, historyWidth int) Line {
	traffic := p.Named(semconv.PortIO)
	speed := p.Named(semconv.PortSpeed).Total()
	format := func(bytes rates.Number) string { return bytes.Times(8).In("b/s") }
	if len(traffic) == 0 {
		// The driver counts no bytes. Packets cannot be compared with the port's speed, so there is no load.
		traffic = p.Named(semconv.PortPackets)
		speed = rates.Number{}
		format = func(packets rates.Number) string { return packets.In("p/s") }
	}
	receive := traffic.Where(semconv.DirectionKey, semconv.Receive).Rate()
	transmit := traffic.Where(semconv.DirectionKey, semconv.Transmit).Rate()

	history := busiestHistory(traffic)
	fullBar := speed.Value
	if fullBar == 0 && len(history) > 0 {
		fullBar = slices.Max(history)
	}

	var pausedShare rates.Number
	for _, s := range p.Named(semconv.PauseTime) {
		pausedShare = pausedShare.Max(s.Rate)
	}
	state, style := p.state()
	if pausedShare.Value > maxPausedShare {
		style = max(style, Warning)
	}
	return family.Linef(style, portRow,
		name, state, format(receive), format(transmit), receive.Max(transmit).PercentOf(speed), sparkline(history, fullBar, historyWidth),
		p.Named(semconv.PortECNMarks).Rate().Short(), p.Named(semconv.PortCNPPackets).Rate().Short(), pausedShare.PercentOf(rates.Known(1)))
}

func (p port) state() (string, family.Style) {
	// These are values of enum ib_port_state in include/rdma/ib_verbs.h.
	const (
		initializing = 2
		armed        = 3
		active       = 4
	)
	state := p.Named(semconv.PortState).Total()
	up := p.Named(semconv.PortUp).Total() // The essential preset has this, but not the state.
	switch {
	case !state.Known && !up.Known:
		return "?", Warning
	case state.Value == active || up.Value == 1:
		return "up", Plain
	case state.Value == initializing:
		return "INIT", Warning
	case state.Value == armed:
		return "ARMED", Warning
	}
	return "DOWN", Warning
}

// busiestHistory returns, for each past collection, the rate of the direction that had more traffic. The histories may
// differ in length, and all end at the last collection.
func busiestHistory(traffic rates.List) []float64 {
	length := 0
	for _, s := range traffic {
		length = max(length, len(s.History))
	}
	busiest := make([]float64, length)
	for _, s := range traffic {
		start := length - len(s.History)
		for i, rate := range s.History {
			busiest[start+i] = max(busiest[start+i], rate)
		}
	}
	return busiest
}

// errorLines returns the lines for the errors that have risen recently, and for the counters that are saturated.
// They begin with "!", so that they stand out without colour too.
func (p port) errorLines() []Line {
	var rising []string
	for _, name := range errorMetrics {
		var risen float64
		for _, s := range p.Named(name) {
			risen += s.RecentRise()
		}
		if risen > 0 {
			rising = append(rising, fmt.Sprintf("%s +%s", strings.TrimPrefix(name, semconv.PortPrefix), rates.Known(risen).Short()))
		}
	}
	var saturated []string
	for _, s := range p.Named(semconv.PortCounterSaturated) {
		saturated = append(saturated, s.Attribute(semconv.CounterNameKey))
	}
	slices.Sort(saturated)

	var lines []Line
	if len(rising) > 0 {
		lines = append(lines, family.Linef(Alarm, "  ! rising: %s", strings.Join(rising, ", ")))
	}
	if len(saturated) > 0 {
		lines = append(lines, family.Linef(Warning, "  ! saturated: %s", strings.Join(saturated, ", ")))
	}
	return lines
}
