//go:build lab

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/mdlayher/netlink"
	"github.com/mdlayher/netlink/nlenc"
	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestMain(m *testing.M) {
	guest.Check()
	m.Run()
}

const agentRounds = 30

// eightPorts plugs in ports of the real driver, and returns the root under which they are found.
func eightPorts(b *testing.B) (root string) {
	guest.WaitUntilQuiet(guest.AddPorts(b, guest.InfiniBand, 8)...)
	return "/"
}

// betweenSlowRounds makes the first collection the only slow round of a benchmark.
func betweenSlowRounds(c *collect.Config) { c.SlowInterval = 24 * time.Hour }

func keepAllFiles(c *collect.Config) { c.MaxOpenFiles = 8192 }

// Allocations are a count, not a time, so this is a test. It runs before the lab's, which leave modules loaded.
// Most of them are the SDK's, which makes two for each instrument, so the limit has to rise with the catalogue.
func TestAllocationsAPort(t *testing.T) {
	const ports = 8
	t.Cleanup(func() { guest.UnloadModules(t) }) // The lab's tests expect a bare host.
	guest.AddPorts(t, guest.InfiniBand, ports)
	if got := testing.AllocsPerRun(20, start(t)) / ports; got > 92 {
		t.Errorf("%.1f allocations a port, want at most 92", got)
	}
}

func BenchmarkAgainstProcfs(b *testing.B) {
	for _, c := range []struct {
		name   string
		ports  int
		option func(*collect.Config)
	}{{"8", 8, func(*collect.Config) {}}, {"256/all-files-kept", 256, keepAllFiles}, {"256/default", 256, func(*collect.Config) {}}} {
		b.Run(c.name, func(b *testing.B) {
			if c.ports <= 8 { // More would take the real driver minutes to bring up.
				guest.AddPorts(b, guest.InfiniBand, c.ports)
			} else {
				guest.LoadStandIn(b, c.ports)
			}
			peer := startProcfs(b, c.ports)
			ours := start(b, c.option)
			config := collect.DefaultConfig()
			config.MaxSeries = 0
			config.ReadTimeout = time.Minute
			c.option(&config)
			engine, err := families.NewEngine(config)
			guest.Must(b, err)
			defer engine.Close()
			withoutSDK := func() { engine.Collect(b.Context(), func(*collect.Point) {}) }
			times := medians(max(11, 808/c.ports), ours, peer, withoutSDK)
			series := 0
			engine.Collect(b.Context(), func(*collect.Point) { series++ })
			b.ReportMetric(float64(series)/float64(c.ports), "series/port")
			b.ReportMetric(times[1]/times[2], "x-faster-without-SDK")
			b.ReportMetric(times[1]/times[0], "x-faster")
			for name, work := range map[string]func(){"ours": ours, "procfs": peer} {
				b.ReportMetric(testing.AllocsPerRun(2, work)/float64(c.ports), "allocs/port-"+name)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkPorts(b *testing.B) {
	standIn := guest.LoadStandIn(b, 0)
	for slot := range 256 {
		name := "many"
		if slot < 25 {
			name = "few"
		}
		standIn.Add(fmt.Sprint(name, slot))
	}
	scale(b, func(c *collect.Config) {
		keepAllFiles(c)
		c.Devices.Include = []string{"few*"}
	}, keepAllFiles)
}

// BenchmarkNetlink compares package nldev with mdlayher/netlink, and so shows why it does not use that library.
// The numbers of the command and its attributes are those of include/uapi/rdma/rdma_netlink.h.
func BenchmarkNetlink(b *testing.B) {
	guest.AddPort(b, guest.InfiniBand)
	k := host.OpenDirectory("/")
	k.Hold()
	defer k.Release()
	h := host.NewHost(k, 0)
	devices, err := nldev.Devices.Ask(h, host.All{})
	guest.Must(b, err)
	var counters []nldev.Counter
	ours := func() {
		counters, err = nldev.PortCounters.AskAgain(h, nldev.Port{Device: devices[0].Index, Number: 1}, counters)
		guest.Must(b, err)
	}
	conn, err := netlink.Dial(unix.NETLINK_RDMA, nil)
	guest.Must(b, err)
	defer conn.Close()
	request, err := netlink.MarshalAttributes([]netlink.Attribute{{Type: 1, Data: nlenc.Uint32Bytes(devices[0].Index)}, {Type: 3, Data: nlenc.Uint32Bytes(1)}})
	guest.Must(b, err)
	library := func() {
		const statGet, table, value = 5<<10 + 17, 80, 83
		replies, err := conn.Execute(netlink.Message{Header: netlink.Header{Type: statGet, Flags: netlink.Request}, Data: request})
		guest.Must(b, err)
		found := 0
		reply, _ := netlink.NewAttributeDecoder(replies[0].Data)
		for reply.Next() {
			if reply.Type() == table {
				reply.Nested(func(entries *netlink.AttributeDecoder) error {
					for entries.Next() {
						entries.Nested(func(entry *netlink.AttributeDecoder) error {
							for entry.Next() {
								if entry.Type() == value {
									found += 1 + int(entry.Uint64())
								}
							}
							return nil
						})
					}
					return nil
				})
			}
		}
		if found != len(counters) {
			b.Fatal(found, "counters")
		}
	}
	times := medians(501, ours, library)
	b.ReportMetric(times[1]/times[0], "x-faster")
	b.ReportMetric(testing.AllocsPerRun(10, ours), "allocs-ours")
	b.ReportMetric(testing.AllocsPerRun(10, library), "allocs-library")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkTracedEvent takes the kernel's own account of the programs' time, which includes its two readings of the clock.
func BenchmarkTracedEvent(b *testing.B) {
	const writes = 500
	guest.NFS(b, "/mnt/a", "")
	accounting, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	guest.Must(b, err)
	defer accounting.Close()
	start(b, func(c *collect.Config) {
		c.EBPF = true
		c.Families.Include = []string{"nfs"}
	})
	began := time.Now()
	guest.Direct(b, "/mnt/a/file", writes, 0, 64<<10)
	took := time.Since(began)
	var spent time.Duration
	var events uint64
	for id, err := ebpf.ProgramGetNextID(0); err == nil; id, err = ebpf.ProgramGetNextID(id) {
		program, err := ebpf.NewProgramFromID(id)
		guest.Must(b, err)
		if stats, err := program.Stats(); err == nil && strings.Contains(fmt.Sprint(program), "otelrdma") {
			spent += stats.Runtime
			events += stats.RunCount
		}
		guest.Must(b, program.Close())
	}
	b.ReportMetric(float64(spent)/float64(events), "emulated-ns/event")
	b.ReportMetric(float64(events)/writes, "events/write")
	b.ReportMetric(100*float64(spent)/float64(took), "%-of-a-write")
	b.ReportMetric(0, "ns/op")
}
