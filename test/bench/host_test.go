//go:build !lab

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// These benchmarks read a kernel in memory and run outside the lab, since no guest has 256 CPUs or 10,000 connections.

func BenchmarkCPUs(b *testing.B) {
	host := func(cpus int) func(*collect.Config) {
		k := testkit.NewKernel()
		k.SetRDSCounters("send_queued 1")
		var rows []bpf.Row
		for _, m := range semconv.All() {
			if m.Family != semconv.FamilyRDS || !slices.Contains(m.Attributes, semconv.CPUKey) {
				continue
			}
			row := bpf.Row{Name: strings.ReplaceAll(strings.TrimPrefix(m.Name, semconv.RDSPrefix), ".", "_")}
			for cpu := range cpus {
				row.PerCPU = append(row.PerCPU, uint64(cpu+1))
			}
			rows = append(rows, row)
		}
		k.Sockets.EBPF.Set(recording.RDS, testkit.Value(rows))
		return func(c *collect.Config) {
			c.Kernel = k
			c.PerCPU = true
			c.EBPF = true
		}
	}
	scale(b, host(26), host(256))
}

func BenchmarkRDSConnections(b *testing.B) {
	for _, peers := range []bool{false, true} {
		host := func(connections int) func(*collect.Config) {
			k := testkit.NewKernel()
			k.SetRDSCounters("send_queued 1")
			var rows [][]byte
			for i := range connections {
				rows = append(rows, testkit.RDSConnection(9, 9, "192.0.2.1", fmt.Sprintf("198.18.%d.%d", i>>8, i&255), "infiniband", 4, 0))
			}
			k.SetRDSTable(10001, rows...)
			for option := range 3 {
				k.SetRDSTable(10012 + option)
			}
			return func(c *collect.Config) {
				c.Kernel = k
				c.RDSPeers = peers
			}
		}
		b.Run(fmt.Sprint("peers=", peers), func(b *testing.B) { scale(b, host(1000), host(10000)) })
	}
}

func BenchmarkHostWithoutRDMA(b *testing.B) {
	if _, err := os.Stat("/sys/class/infiniband"); err == nil {
		b.Skip("this host has RDMA")
	}
	engine, err := families.NewEngine(collect.DefaultConfig())
	testkit.Must(b, err)
	defer engine.Close()
	times := medians(2001, start(b), func() { engine.Collect(b.Context(), func(*collect.Point) {}) })
	b.ReportMetric(times[0]*1e6, "µs")
	b.ReportMetric(times[1]*1e6, "µs-without-SDK")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkBinarySize builds a program that has the SDK and an exporter, without and with the library.
func BenchmarkBinarySize(b *testing.B) {
	size := func(program string) float64 {
		binary := filepath.Join(b.TempDir(), "program")
		build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, program)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
		info, err := os.Stat(binary)
		testkit.Must(b, err)
		return float64(info.Size()) / 1e6
	}
	without := size("./testdata/without")
	b.ReportMetric(without, "MB-without")
	b.ReportMetric(size("github.com/otelrdma/otelrdma/examples/embed")-without, "MB-added")
	b.ReportMetric(0, "ns/op")
}
