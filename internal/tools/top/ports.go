package top

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/semconv"
)

var errorMetrics = func() []string {
	names := []string{
		semconv.PortRetransmits, semconv.PortTimeouts, semconv.PortOutOfSequence, semconv.PortOutOfBuffer, semconv.PauseStorms,
		semconv.PhyCRCErrors, semconv.PhySymbolErrors, semconv.PhyPCSSymbolErrors, semconv.PhyLinkDownEvents, semconv.PhyDiscards,
	}
	for _, name := range []string{
		"symbol_error", "link_downed", "link_error_recovery", "rcv_errors", "rcv_remote_physical_errors", "xmit_discards",
		"local_link_integrity_errors", "excessive_buffer_overrun_errors",
	} {
		names = append(names, semconv.PortPrefix+name)
	}
	return names
}()

func portName(s *sample) string {
	return s.Attribute(semconv.DeviceNameKey) + "/" + s.Attribute(semconv.PortNumberKey)
}

func (m *Model) ports(width int) []Line {
	byPort := map[string]*Model{}
	for _, s := range m.byKey {
		if s.Attribute(semconv.PortNumberKey) == "" || !strings.HasPrefix(s.Name, semconv.PortPrefix) {
			continue
		}
		if byPort[portName(s)] == nil {
			byPort[portName(s)] = &Model{byName: map[string]samples{}}
		}
		byPort[portName(s)].byName[s.Name] = append(byPort[portName(s)].byName[s.Name], s)
	}
	maps.DeleteFunc(byPort, func(_ string, port *Model) bool { return port.isUnused() })
	if len(byPort) == 0 {
		return nil
	}
	var names []string
	nameWidth := 8
	for name := range byPort {
		names, nameWidth = append(names, name), max(nameWidth, len(name))
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) // mlx5_2 before mlx5_10
	const otherColumns = 52
	nameWidth = min(nameWidth, 16)
	sparkWidth := min(max(width-otherColumns-nameWidth, 7), historyLength)
	const row = "%s %-5s %8s %8s %4s %s %6s %6s %5s"
	lines := []Line{line(Heading, row, fit("PORT", nameWidth), "STATE", "RECEIVE", "TRANSMIT", "LOAD", fit("HISTORY", sparkWidth), "ECN/s", "CNP/s", "PAUSE")}
	for _, name := range names {
		port := byPort[name]
		state, style := port.state()
		traffic, full, format := port.named(semconv.PortIO), port.named(semconv.PortSpeed).total(), number.bits
		if len(traffic) == 0 { // the driver counts no bytes
			traffic, full, format = port.named(semconv.PortPackets), number{}, func(n number) string { return n.in("p/s") }
		}
		receive, transmit := traffic.where(semconv.DirectionKey, semconv.Receive).rate(), traffic.where(semconv.DirectionKey, semconv.Transmit).rate()
		history := busiest(traffic)
		var paused number
		for _, s := range port.named(semconv.PauseTime) {
			paused = number{max(paused.value, s.rate), paused.known || s.hasRate}
		}
		const pausedTooMuch = 0.03
		if paused.value > pausedTooMuch {
			style = max(style, Warning)
		}
		lines = append(lines, line(style, row, fit(name, nameWidth), state, format(receive), format(transmit),
			number{max(receive.value, transmit.value), receive.known || transmit.known}.percentOf(full),
			sparkline(history, cmp.Or(full.value, slices.Max(append(history, 0))), sparkWidth),
			port.named(semconv.PortECNMarks).rate().short(), port.named(semconv.PortCNPPackets).rate().short(), paused.percentOf(number{1, true})))
		lines = append(lines, port.troubles()...)
	}
	return lines
}

// isUnused reports whether the port is one that an embedded switch keeps for a function that does not exist.
// There can be hundreds, and they are down by their nature.
func (m *Model) isUnused() bool {
	return len(m.named(semconv.PortInfo).where(semconv.RepresentorKey, "true").where(semconv.InterfaceKey, "")) > 0
}

func (m *Model) state() (string, Style) {
	state := m.named(semconv.PortState).total()
	up := m.named(semconv.PortUp).total() // the essential preset has only this
	if !state.known && !up.known {
		return "?", Warning
	}
	if state.value == 4 || up.value == 1 {
		return "up", Plain
	}
	return cmp.Or(map[float64]string{2: "INIT", 3: "ARMED"}[state.value], "DOWN"), Warning
}

// busiest is the history of whichever direction had more at each time.
func busiest(traffic samples) (history []float64) {
	for _, s := range traffic {
		history = append(make([]float64, max(len(s.history)-len(history), 0)), history...)
		for i, value := range s.history {
			at := len(history) - len(s.history) + i
			history[at] = max(history[at], value)
		}
	}
	return history
}

// troubles begin with "!", so that they stand out without colour too.
func (m *Model) troubles() (lines []Line) {
	var rising, stuck []string
	for _, name := range errorMetrics {
		var risen float64
		for _, s := range m.named(name) {
			if s.lastRose < errorsLinger {
				risen += s.risen
			}
		}
		if risen > 0 {
			rising = append(rising, fmt.Sprintf("%s +%s", strings.TrimPrefix(name, semconv.PortPrefix), number{risen, true}.short()))
		}
	}
	for _, s := range m.named(semconv.PortCounterSaturated) {
		stuck = append(stuck, s.Attribute(semconv.CounterNameKey))
	}
	if len(rising) > 0 {
		lines = append(lines, line(Alarm, "  ! rising: %s", strings.Join(rising, ", ")))
	}
	if slices.Sort(stuck); len(stuck) > 0 {
		lines = append(lines, line(Warning, "  ! saturated: %s", strings.Join(stuck, ", ")))
	}
	return lines
}
