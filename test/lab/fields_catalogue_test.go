//go:build lab

package lab

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/family/ports"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// These tests compare the catalogue with the real drivers in both directions: every counter of a driver is accounted for,
// and so is every metric of the catalogue.

// listedByRDMA returns the hardware counters as iproute2's rdma shows them.
func listedByRDMA(t *testing.T, port *guest.Function) map[string]uint64 {
	output := guest.Sh(t, "rdma statistic show link %s/1", port.Device())
	return namesAndValues(t, strings.Fields(output)[2:]) // The output begins with "link DEVICE/1".
}

// listedByEthtool returns the statistics as ethtool shows them.
func listedByEthtool(t *testing.T, port *guest.Function) map[string]uint64 {
	output := guest.Sh(t, "ethtool -S %s", port.Netdev())
	return namesAndValues(t, strings.Fields(strings.ReplaceAll(output, ":", ""))[2:]) // The output begins with "NIC statistics".
}

func namesAndValues(t *testing.T, words []string) map[string]uint64 {
	values := map[string]uint64{}
	for pair := range slices.Chunk(words, 2) {
		value, err := strconv.ParseUint(pair[1], 10, 64)
		guest.Must(t, err)
		values[pair[0]] = value
	}
	return values
}

// withoutOrigins checks that a tool shows each origin's field under its name, and returns the tool's other names.
func withoutOrigins(t *testing.T, listed map[string]uint64, origins []origin, r *registers) []string {
	t.Helper()
	rest := maps.Clone(listed)
	for _, o := range origins {
		if value, found := listed[o.name]; !found || value != r.values[o.field] {
			t.Errorf("%s is %d (listed: %t), and %s is %d", o.name, value, found, o.field, r.values[o.field])
		}
		delete(rest, o.name)
	}
	return slices.Sorted(maps.Keys(rest))
}

// The tests of fields_test.go show that exactly the origins are exported. So here a counter is taken to be exported if it is an origin.
func TestEveryCounterIsExportedOrLeftOutByARule(t *testing.T) {
	for _, layer := range []guest.LinkLayer{guest.InfiniBand, guest.RoCE} {
		t.Run(string(layer), func(t *testing.T) {
			port := guest.AddPort(t, layer)
			r := newRegisters(port, layer)
			r.grow(r.fill(1))

			files, err := os.ReadDir(port.PortPath("counters"))
			guest.Must(t, err)
			for _, file := range files {
				if !slices.ContainsFunc(standardOrigins(), func(o origin) bool { return o.name == file.Name() }) {
					t.Errorf("counters/%s is not exported", file.Name())
				}
			}
			if rest := withoutOrigins(t, listedByRDMA(t, port), hardwareOrigins(r.optional), r); len(rest) > 0 {
				t.Errorf("these hardware counters are not exported: %v", rest)
			}
			if layer == guest.InfiniBand {
				cost := port.Cost(func() { listedByEthtool(t, port) })
				if cost.Total() != ports.IPoIBStatisticsCost {
					t.Errorf("the manual says that IPoIB's statistics take %d commands, but they cost %v", ports.IPoIBStatisticsCost, cost)
				}
				return
			}
			port.Set(allPauses)
			exported := slices.Concat(statisticsOrigins(), globalPauseOrigins(), pfcOrigins(), standInOrigins())
			checkOmissions(t, exported, withoutOrigins(t, listedByEthtool(t, port), exported, r))
		})
	}
}

// checkOmissions checks that the manual's rules cover each statistic that is left out once, and none that is exported.
func checkOmissions(t *testing.T, exported []origin, leftOut []string) {
	t.Helper()
	rulesFor := func(name string) (rules []string) {
		for _, omission := range ports.Descriptor().Manual.Omissions {
			if omission.Covers(name) {
				rules = append(rules, omission.What)
			}
		}
		return rules
	}
	for _, name := range leftOut {
		if rules := rulesFor(name); len(rules) != 1 {
			t.Errorf("%s is not exported, and the rules that say so are %q", name, rules)
		}
	}
	for _, o := range exported {
		if rules := rulesFor(o.name); len(rules) > 0 {
			t.Errorf("%s is exported, but the manual has it under %q", o.name, rules)
		}
	}
}

func TestEveryMetricAppearsOrTheManualSaysWhoHasIt(t *testing.T) {
	guest.SoftRoCE(t)
	guest.AddPort(t, guest.InfiniBand).Set("ib.symbol_error_counter=0xffff")
	port := guest.AddPort(t, guest.RoCE)
	port.EnableOptionalCounters(optionalCounterNames...)
	guest.Sh(t, "rdma statistic qp set link %s/1 auto type on", port.Device())
	port.HoldQP()
	port.PlugModule(transceivertest.Healthy(transceivertest.SFF8636).Memory())

	a := startAgent(t, "otelrdma run --optics --owners --per-cpu --unsafe-reads --peaks 100ms")
	var points testkit.Points
	guest.Until(t, "the owners and the peaks have been read, which is done in the background", func() bool {
		points = a.next()
		return len(points.Select("owner.* "+port.Device())) > 0 && len(points.Select("port.io.peak")) > 0
	})

	lacking := map[string]bool{}
	for _, availability := range ports.Descriptor().Manual.Availabilities {
		for _, name := range availability.Metrics {
			lacking[name] = slices.Contains(availability.Lacking, kernelSeries())
		}
	}
	for _, m := range semconv.All() {
		if m.Family != semconv.FamilyPort && m.Family != semconv.FamilyMLX5 && m.Family != semconv.FamilyEthtool {
			continue
		}
		switch appears := len(points.Select(m.Name)) > 0; {
		case appears && lacking[m.Name]:
			t.Errorf("%s appears, but the manual says that Linux %s lacks it", m.Name, kernelSeries())
		case !appears && !lacking[m.Name]:
			t.Errorf("%s does not appear, and the manual does not say who has it", m.Name)
		}
		delete(lacking, m.Name)
	}
	if len(lacking) > 0 {
		t.Errorf("the manual's table has names that are no metrics of these families: %v", slices.Sorted(maps.Keys(lacking)))
	}
}
