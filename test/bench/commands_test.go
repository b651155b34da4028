//go:build lab

package bench

import (
	"slices"
	"testing"

	"github.com/prometheus/procfs/sysfs"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/test/guest"
)

// BenchmarkFirmwareCommands counts what one collection or scrape sends to an InfiniBand port and to a RoCE port of the
// real driver. These are counts, so a busy machine does not change them. TestFirmwareCommands in test/lab asserts ours.
func BenchmarkFirmwareCommands(b *testing.B) {
	infiniBand, roce := guest.AddPort(b, guest.InfiniBand), guest.AddPort(b, guest.RoCE)
	ours := func(option func(*collect.Config)) func(*testing.B) func() {
		return func(b *testing.B) func() { return start(b, option) }
	}
	nodeExporter := func(collectors ...string) func(*testing.B) func() {
		return func(b *testing.B) func() {
			peer := startNodeExporter(b, "/", collectors...)
			return func() { peer.turn() }
		}
	}
	for _, c := range []struct {
		name  string
		start func(*testing.B) (collectOnce func())
	}{
		{"otelrdma", ours(func(*collect.Config) {})},
		{"otelrdma-between-slow-rounds", ours(betweenSlowRounds)},
		{"otelrdma-without-ethtool", ours(func(c *collect.Config) { c.Families.Exclude = []string{"ethtool"} })},
		{"otelrdma-essential", ours(func(c *collect.Config) { c.Essential = true })},
		{"procfs", func(b *testing.B) func() { return startProcfs(b, 2) }},
		{"node_exporter-infiniband", nodeExporter("infiniband")},
		{"node_exporter-infiniband-ethtool", nodeExporter("infiniband", "ethtool")},
	} {
		b.Run(c.name, func(b *testing.B) {
			collectOnce := c.start(b)
			// The median is taken because the kernel caches hardware counters for 10 ms, which spares a reader
			// of sysfs a varying number of commands.
			const rounds = 5
			counts := map[*guest.Function][]int{}
			for range rounds {
				guest.WaitUntilQuiet(infiniBand, roce)
				collectOnce()
				for _, port := range []*guest.Function{infiniBand, roce} {
					counts[port] = append(counts[port], port.Commands().Total())
				}
			}
			for port, unit := range map[*guest.Function]string{infiniBand: "commands-InfiniBand", roce: "commands-RoCE"} {
				slices.Sort(counts[port])
				b.ReportMetric(float64(counts[port][rounds/2]), unit)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// startProcfs returns one read of all devices by prometheus/procfs.
func startProcfs(b *testing.B, devices int) (read func()) {
	fs, err := sysfs.NewDefaultFS()
	guest.Must(b, err)
	return func() {
		class, err := fs.InfiniBandClass()
		if err != nil || len(class) != devices {
			b.Fatal(len(class), err)
		}
	}
}
