package bench

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/process"
)

// program is a process that works only when it is given a turn. "make bench" puts all of them on the PATH.
type program struct {
	name string
	pid  int
	// turn is one scrape or one export. It returns the number of series.
	turn func() int
}

func startProcess(b *testing.B, variables []string, arguments ...string) (pid int) {
	return process.Start(b, process.Command(b, variables, arguments[0], arguments[1:]...), process.Killed).Process.Pid
}

// startServer starts a program whose last argument lacks only the address to serve on. Like Prometheus, the scrapes
// keep their connection and ask for gzip. They use TLS unless that is nil. One that lacks any of the wanted texts ends the benchmark.
func startServer(b *testing.B, name string, arguments, wanted []string, secure *tls.Config) program {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: secure}}
	scheme := "http://"
	if secure != nil {
		scheme = "https://"
	}
	address := "127.0.0.1:" + testkit.FreePort(b)
	arguments[len(arguments)-1] += address
	pid := startProcess(b, nil, arguments...)
	get := func() ([]byte, error) {
		response, err := client.Get(scheme + address + "/metrics")
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	}
	process.Until(b, name+" to answer", func() bool {
		_, err := get()
		return err == nil
	})
	return program{name: name, pid: pid, turn: func() int {
		page, err := get()
		testkit.Must(b, err)
		for _, text := range wanted {
			if !bytes.Contains(page, []byte(text)) {
				b.Fatalf("%s does not show %s:\n%.2000s", name, text, page)
			}
		}
		series := 0
		for line := range bytes.Lines(page) {
			if line[0] != '#' {
				series++
			}
		}
		return series
	}}
}

// startNodeExporter runs Debian's node_exporter with only these collectors.
func startNodeExporter(b *testing.B, root string, collectors ...string) program {
	arguments := []string{"prometheus-node-exporter", "--collector.disable-defaults", "--web.disable-exporter-metrics", "--path.sysfs=" + filepath.Join(root, "sys")}
	var wanted []string
	for _, collector := range collectors {
		arguments = append(arguments, "--collector."+collector)
		wanted = append(wanted, fmt.Sprintf("node_scrape_collector_success{collector=%q} 1", collector))
	}
	return startServer(b, "node_exporter", append(arguments, "--web.listen-address="), wanted, nil)
}

func startProcfsExporter(b *testing.B, root string) program {
	return startServer(b, "procfs", []string{"procfsexporter", "-sysfs=" + filepath.Join(root, "sys"), "-listen="}, []string{"infiniband_OutOfBuffer{"}, nil)
}

func startServingAgent(b *testing.B, name string, flags []string, secure *tls.Config) program {
	arguments := slices.Concat([]string{"otelrdma", "run"}, flags, []string{"--listen="})
	return startServer(b, name, arguments, []string{"rdma_port_io_bytes_total{"}, secure)
}

func startAgentWithTLS(b *testing.B, name string, flags []string) program {
	identity := testkit.NewIdentity(b)
	file := filepath.Join(b.TempDir(), "web-config.yaml")
	content := fmt.Appendf(nil, "tls_server_config: {cert_file: %q, key_file: %q}", identity.CertificateFile, identity.KeyFile)
	testkit.Must(b, os.WriteFile(file, content, 0o600))
	return startServingAgent(b, name, slices.Concat(flags, []string{"--web-config-file=" + file}), &tls.Config{RootCAs: identity.Pool})
}

// startExportingAgent runs an agent whose next export is always due. The receiver keeps it waiting for an answer until
// its turn, so a turn runs from one answer to the arrival of the next request.
func startExportingAgent(b *testing.B, name, protocol string, flags []string, variables ...string) program {
	receiver := testkit.Receiver(b, sink.Options{HTTP: protocol != "grpc"})
	arrived, answer := make(chan struct{}), make(chan struct{})
	receiver.SetGate(func(ctx context.Context, _ http.Header) error {
		for _, step := range []chan struct{}{arrived, answer} {
			select {
			case <-step:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	variables = append(variables,
		"OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
		"OTEL_METRIC_EXPORT_INTERVAL=1", "OTEL_EXPORTER_OTLP_TIMEOUT=0", "OTEL_METRIC_EXPORT_TIMEOUT=0")
	pid := startProcess(b, variables, append([]string{"otelrdma", "run"}, flags...)...)
	step := func(step chan struct{}) {
		select {
		case step <- struct{}{}:
		case <-time.After(time.Minute):
			b.Fatalf("the agent does not export over %s", name)
		}
	}
	step(arrived)
	turns := 0
	return program{name: name, pid: pid, turn: func() int {
		step(answer)
		step(arrived)
		points := testkit.Points(testkit.ExportAt(b, receiver, turns).Points)
		turns++
		// The catalogue has these two near its two ends, so an export that took several requests would part them.
		if len(points.Select("port.io")) == 0 || len(points.Select("reader.up")) == 0 {
			b.Fatalf("a request of %d points is not a whole export", len(points))
		}
		return len(points)
	}}
}

// cpuTime returns the seconds that all of the program's threads have run, in the kernel too.
// The clock's id is made as in the kernel's include/linux/posix-timers.h.
func (p program) cpuTime(b *testing.B) float64 {
	const processClock = 2
	var now unix.Timespec
	testkit.Must(b, unix.ClockGettime(int32(^p.pid<<3|processClock), &now))
	return float64(now.Nano()) / 1e9
}

// residentMB returns one of the sizes in /proc/PID/status (fs/proc/task_mmu.c), which are in KiB.
func (p program) residentMB(b *testing.B, kind string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	testkit.Must(b, err)
	_, rest, _ := strings.Cut(string(status), kind)
	var size float64
	_, err = fmt.Sscan(rest, &size)
	testkit.Must(b, err)
	return size * 1024 / 1e6
}
