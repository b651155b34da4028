package doctor

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

func named(points []snapshot.Point, name string) iter.Seq[*snapshot.Point] {
	return func(yield func(*snapshot.Point) bool) {
		for i := range points {
			if points[i].Name == name && !yield(&points[i]) {
				return
			}
		}
	}
}

func optionalCounters(points []snapshot.Point) (findings []Finding) {
	type port struct{ device, number string }
	all, off := map[port][]string{}, map[port][]string{}
	var ports []port
	for p := range named(points, semconv.PortCounterEnabled) {
		at, name := port{p.Attribute(semconv.DeviceNameKey), p.Attribute(semconv.PortNumberKey)}, p.Attribute(semconv.CounterNameKey)
		// They count RoCE's congestion packets. mlx5 lists one on InfiniBand too, and may refuse to enable it there.
		if linkLayer(points, at.device, at.number) == "InfiniBand" {
			continue
		}
		if all[at] = append(all[at], name); p.Int == 0 {
			if off[at] = append(off[at], name); len(off[at]) == 1 {
				ports = append(ports, at)
			}
		}
	}
	for _, at := range ports {
		findings = append(findings, Finding{
			Note, "port", at.device, fmt.Sprintf("port %s: optional counters are off: %s", at.number, strings.Join(off[at], ", ")),
			// The command switches off whatever it does not list.
			fmt.Sprintf("as root: rdma statistic set link %s/%s optional-counters %s", at.device, at.number, strings.Join(all[at], ",")),
		})
	}
	return findings
}

// skippedNetdevs speaks for the virtual functions whose ethtool statistics are left alone.
func skippedNetdevs(env *collect.Env, points []snapshot.Point) (notes []Finding) {
	if env.UnsafeReads || !env.WantsFamily(semconv.FamilyEthtool) {
		return nil
	}
	hasNetdev := map[string]bool{}
	for p := range named(points, semconv.PortInfo) {
		if p.Attribute(semconv.InterfaceKey) != "" && p.Attribute(semconv.LinkLayerKey) != "InfiniBand" {
			hasNetdev[p.Attribute(semconv.DeviceNameKey)] = true
		}
	}
	for p := range named(points, semconv.DeviceInfo) {
		if device := p.Attribute(semconv.DeviceNameKey); hasNetdev[device] && p.Attribute(semconv.VirtualKey) == "true" {
			notes = append(notes, Finding{
				Note, "ethtool", device, "not read, as on a virtual function the call can block under load",
				"pauses and link errors are its parent's; for its own queues' drops, --unsafe-reads",
			})
		}
	}
	return notes
}

// unused points to the options that would add to what the host has.
func unused(env *collect.Env, findings []Finding) (notes []Finding) {
	for _, option := range []struct {
		family       string
		on           bool
		what, remedy string
	}{
		{"rds", env.EBPF && env.PerCPU, "per-CPU values are off", "--ebpf --per-cpu, as root"},
		{"nfs", env.EBPF, "the server's completions and latency are off", "--ebpf, as root with tracefs mounted"},
	} {
		if !option.on && slices.ContainsFunc(findings, func(f Finding) bool { return f.Family == option.family && f.Verdict == OK }) {
			notes = append(notes, Finding{Note, option.family, "", option.what, option.remedy})
		}
	}
	return notes
}
