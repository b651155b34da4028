package bench

import (
	"strings"
	"testing"
)

// These select what each of the two peers exports: the files of counters/ and the port's state, and then hw_counters/ too.
// rdma.reader.up stands for node_exporter's series about its own scrape.
var (
	portCounters = []string{
		"rdma.reader.up", "rdma.device.info", "rdma.port.state", "rdma.port.physical_state", "rdma.port.speed",
		"rdma.port.io", "rdma.port.packets", "rdma.port.*cast_*_packets", "rdma.port.rcv_*", "rdma.port.xmit_*", "rdma.port.link_*",
		"rdma.port.symbol_error", "rdma.port.vl15_dropped", "rdma.port.local_link_integrity_errors", "rdma.port.excessive_buffer_overrun_errors",
	}
	allCounters = append([]string{"rdma.mlx5.*"}, portCounters...)
)

// BenchmarkAgent compares the CPU time and the memory of the agent's three outputs with those of two peers, on eight
// InfiniBand ports. The programs take turns, and each gets a line.
func BenchmarkAgent(b *testing.B) {
	root := eightPorts(b)
	for _, selection := range []struct {
		name    string
		metrics []string
	}{{"port-counters", portCounters}, {"all-counters", allCounters}, {"default", nil}} {
		b.Run(selection.name, func(b *testing.B) {
			flags := []string{"--root=" + root, "--read-timeout=1m"}
			if selection.metrics != nil {
				flags = append(flags, "--metrics="+strings.Join(selection.metrics, ","))
			}
			programs := []program{
				startNodeExporter(b, root, "infiniband"),
				startProcfsExporter(b, root),
				startServingAgent(b, "scrape", flags, nil),
				startExportingAgent(b, "gRPC", "grpc", flags),
				startExportingAgent(b, "HTTP", "http/protobuf", flags),
			}
			if selection.metrics == nil {
				programs = append(programs,
					startAgentWithTLS(b, "scrape-with-TLS", flags),
					startExportingAgent(b, "gRPC-with-GOGC=100", "grpc", flags, "GOGC=100"))
			}
			costs := measure(b, programs)
			nodeExporter, procfs := costs[0], costs[1]
			for i, c := range costs {
				b.Run(programs[i].name, func(b *testing.B) {
					b.ReportMetric(float64(c.series), "series")
					b.ReportMetric(c.cpuTime*1e3, "CPU-ms")
					b.ReportMetric(c.cpuTime/nodeExporter.cpuTime, "CPU/node_exporter")
					b.ReportMetric(c.cpuTime/procfs.cpuTime, "CPU/procfs")
					b.ReportMetric(c.resident, "MB")
					b.ReportMetric(c.anonymous, "MB-anonymous")
					b.ReportMetric(c.resident/nodeExporter.resident, "MB/node_exporter")
					b.ReportMetric(0, "ns/op")
				})
			}
		})
	}
}

// cost is a program's mean over its turns. A median would leave out the garbage collector, which runs only in some.
type cost struct {
	series              int
	cpuTime             float64
	resident, anonymous float64
}

func measure(b *testing.B, programs []program) []cost {
	for range agentRounds / 3 { // The heaps grow to their lasting size.
		for _, p := range programs {
			p.turn()
		}
	}
	costs := make([]cost, len(programs))
	for i, p := range programs {
		costs[i].cpuTime = -p.cpuTime(b) / agentRounds
	}
	for range agentRounds {
		for i, p := range programs {
			costs[i].series = p.turn()
			costs[i].resident += p.residentMB(b, "VmRSS:") / agentRounds
			costs[i].anonymous += p.residentMB(b, "RssAnon:") / agentRounds
		}
	}
	for i, p := range programs {
		costs[i].cpuTime += p.cpuTime(b) / agentRounds
	}
	return costs
}
