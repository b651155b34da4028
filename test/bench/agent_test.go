//go:build lab

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

func startProcess(b *testing.B, variables []string, arguments ...string) (pid int) {
	cmd := exec.Command(arguments[0], arguments[1:]...)
	cmd.Env = variables
	guest.Must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

// startNodeExporter runs Debian's node_exporter with only these collectors. A scrape ends the benchmark unless all of them succeeded.
func startNodeExporter(b *testing.B, collectors ...string) (pid int, scrape func()) {
	const address = "127.0.0.1:9100"
	arguments := []string{"prometheus-node-exporter", "--collector.disable-defaults", "--web.disable-exporter-metrics", "--web.listen-address=" + address}
	for _, collector := range collectors {
		arguments = append(arguments, "--collector."+collector)
	}
	pid = startProcess(b, nil, arguments...)
	get := func() ([]byte, error) {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	}
	guest.Until(b, "node_exporter answers", func() bool {
		_, err := get()
		return err == nil
	})
	return pid, func() {
		page, err := get()
		guest.Must(b, err)
		for _, collector := range collectors {
			if !bytes.Contains(page, fmt.Appendf(nil, "node_scrape_collector_success{collector=%q} 1", collector)) {
				b.Fatalf("node_exporter's collector %s failed", collector)
			}
		}
	}
}

// cpuTime returns the nanoseconds that all of a process's threads have run, in the kernel too.
// The clock's id is made as in the kernel's include/linux/posix-timers.h.
func cpuTime(b *testing.B, pid int) float64 {
	const processClock = 2
	var now unix.Timespec
	guest.Must(b, unix.ClockGettime(int32(^pid<<3|processClock), &now))
	return float64(now.Nano())
}

// residentMB returns one of the sizes in /proc/PID/status (fs/proc/task_mmu.c), which are in KiB.
func residentMB(b *testing.B, pid int, kind string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	guest.Must(b, err)
	return float64(guest.After(b, string(status), kind)) * 1024 / 1e6
}

// BenchmarkAgainstNodeExporter scrapes the peer once after each of the agent's exports.
func BenchmarkAgainstNodeExporter(b *testing.B) {
	const warmUp, rounds = 20, 60
	guest.AddPorts(b, guest.InfiniBand, 8)
	receiver := testkit.Receiver(b)
	peer, scrape := startNodeExporter(b, "infiniband")
	agent := startProcess(b, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_METRIC_EXPORT_INTERVAL=400"}, "otelrdma", "run")
	var agentBefore, peerBefore float64
	exportsBefore := 0
	for round := range warmUp + rounds {
		_, err := receiver.Next(b.Context())
		guest.Must(b, err)
		scrape()
		if round == warmUp-1 {
			agentBefore, peerBefore = cpuTime(b, agent), cpuTime(b, peer)
			exportsBefore = len(receiver.Exports())
		}
	}
	// Memory is measured between two exports, since that is where a process spends its time.
	time.Sleep(150 * time.Millisecond)
	ours := (cpuTime(b, agent) - agentBefore) / float64(len(receiver.Exports())-exportsBefore)
	theirs := (cpuTime(b, peer) - peerBefore) / rounds
	b.ReportMetric(ours/theirs, "CPU-ours/theirs")
	for name, pid := range map[string]int{"ours": agent, "theirs": peer} {
		b.ReportMetric(residentMB(b, pid, "VmRSS:"), "MB-"+name)
		b.ReportMetric(residentMB(b, pid, "VmHWM:"), "MB-peak-"+name)
		b.ReportMetric(residentMB(b, pid, "RssAnon:"), "MB-anonymous-"+name)
	}
	b.ReportMetric(float64(len(receiver.Exports()[0].Points)), "points")
	b.ReportMetric(0, "ns/op")
}
