package hints

import (
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// optionalCounters gives the command that enables the optional counters of each port on which some are off.
func optionalCounters(points []snapshot.Point) []family.Finding {
	type port struct{ device, number string }
	all := map[port][]string{}
	off := map[port][]string{}
	var portsWithSomeOff []port
	for p := range snapshot.Named(points, semconv.PortCounterEnabled) {
		at := port{p.Attribute(semconv.DeviceNameKey), p.Attribute(semconv.PortNumberKey)}
		// These counters count RoCE's congestion packets. mlx5 lists one on InfiniBand too, and may refuse to enable it there.
		if linkLayer(points, at.device, at.number) == "InfiniBand" {
			continue
		}
		name := p.Attribute(semconv.CounterNameKey)
		all[at] = append(all[at], name)
		if p.Int != 0 {
			continue
		}
		if len(off[at]) == 0 {
			portsWithSomeOff = append(portsWithSomeOff, at)
		}
		off[at] = append(off[at], name)
	}

	var findings []family.Finding
	for _, at := range portsWithSomeOff {
		message := fmt.Sprintf("port %s: optional counters are off: %s", at.number, strings.Join(off[at], ", "))
		// The command switches off every counter that it does not list, so it has to list all of them.
		remedy := fmt.Sprintf("as root: rdma statistic set link %s/%s optional-counters %s", at.device, at.number, strings.Join(all[at], ","))
		findings = append(findings, portFinding(family.Note, at.device, message, remedy))
	}
	return findings
}
