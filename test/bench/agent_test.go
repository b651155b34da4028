//go:build lab

package bench

import (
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

// cpuTime is that of all of a process's threads, in the kernel too.
func cpuTime(b *testing.B, pid int) float64 {
	const processClock = 2
	var now unix.Timespec
	guest.Must(b, unix.ClockGettime(int32(^pid<<3|processClock), &now))
	return float64(now.Nano())
}

func residentMB(b *testing.B, pid int, kind string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	guest.Must(b, err)
	return float64(guest.After(b, string(status), kind)) * 1024 / 1e6
}

// BenchmarkAgainstNodeExporter scrapes the peer once after each of the agent's exports.
func BenchmarkAgainstNodeExporter(b *testing.B) {
	const warmUp, rounds = 20, 60
	guest.LoadHCA(b, 8)
	receiver := testkit.Receiver(b)
	peer := startProcess(b, nil, "prometheus-node-exporter", "--collector.disable-defaults", "--collector.infiniband",
		"--web.disable-exporter-metrics", "--web.listen-address=127.0.0.1:9100")
	agent := startProcess(b, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_METRIC_EXPORT_INTERVAL=400"}, "otelrdma", "run")
	scrape := func() bool {
		response, err := http.Get("http://127.0.0.1:9100/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		size, err := io.Copy(io.Discard, response.Body)
		return err == nil && size > 10_000
	}
	guest.Until(b, "the peer answers", scrape)
	var agentBefore, peerBefore float64
	exportsBefore := 0
	for round := range warmUp + rounds {
		if _, err := receiver.Next(b.Context()); err != nil || !scrape() {
			b.Fatal("a round failed:", err)
		}
		if round == warmUp-1 {
			agentBefore, peerBefore, exportsBefore = cpuTime(b, agent), cpuTime(b, peer), len(receiver.Exports())
		}
	}
	time.Sleep(150 * time.Millisecond) // to the middle of an interval, where a process spends its life
	ours, theirs := (cpuTime(b, agent)-agentBefore)/float64(len(receiver.Exports())-exportsBefore), (cpuTime(b, peer)-peerBefore)/rounds
	b.ReportMetric(ours/theirs, "CPU-ours/theirs")
	for name, pid := range map[string]int{"ours": agent, "theirs": peer} {
		b.ReportMetric(residentMB(b, pid, "VmRSS:"), "MB-"+name)
		b.ReportMetric(residentMB(b, pid, "VmHWM:"), "MB-peak-"+name)
		b.ReportMetric(residentMB(b, pid, "RssAnon:"), "MB-anonymous-"+name)
	}
	b.ReportMetric(float64(len(receiver.Exports()[0].Points)), "points")
	b.ReportMetric(0, "ns/op")
}
