//go:build pipeline

// Package pipeline tests the agent with a real Collector and a real Prometheus, all on loopback. "make pipeline" runs it.
package pipeline

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

var (
	agentBinary     = testkit.Repository("bin/otelrdma")
	collectorBinary = testkit.Repository("bin/collector/otelcol-rdma")
)

// ownTelemetryOff keeps a Collector from opening its default port.
const ownTelemetryOff = "--config=yaml:service::telemetry::metrics::level: none"

func freeAddress(t testing.TB) string { return "127.0.0.1:" + testkit.FreePort(t) }

// file writes a configuration that lasts until the test ends, and returns its path.
func file(t testing.TB, format string, arguments ...any) string {
	path := filepath.Join(t.TempDir(), "config.yaml")
	testkit.Must(t, os.WriteFile(path, fmt.Appendf(nil, format, arguments...), 0o600))
	return path
}

func read(t testing.TB, name string) string {
	content, err := os.ReadFile(testkit.Repository(name))
	testkit.Must(t, err)
	return string(content)
}

func promtool(t *testing.T, tests string) {
	if output, err := exec.Command(filepath.Join(os.Getenv("PROMETHEUS_BIN"), "promtool"), "test", "rules", tests).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

type process struct {
	*exec.Cmd
	stop func()
}

// start runs a program with no variables but those given, until it is stopped or the test ends.
func start(t testing.TB, variables []string, program string, arguments ...string) process {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	cmd := exec.Command(program, arguments...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, variables...)
	cmd.Stdout, cmd.Stderr = log, log
	testkit.Must(t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		err := cmd.Wait()
		if err != nil || t.Failed() {
			content, _ := os.ReadFile(log.Name())
			t.Errorf("%s ended with %v:\n%s", filepath.Base(program), err, content[max(len(content)-3000, 0):])
		}
		_ = log.Close()
	})
	t.Cleanup(stop)
	return process{cmd, stop}
}

func until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func untilListening(t testing.TB, address string) {
	until(t, address, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
}

type prometheus struct {
	t       *testing.T
	address string
}

// startPrometheus scrapes a Collector, and evaluates the rules that we ship.
func startPrometheus(t *testing.T, target string) prometheus {
	p := startPrometheusWith(t, file(t, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - {job_name: collector, honor_labels: true, static_configs: [{targets: [%q]}]}
`, testkit.Repository("deploy/prometheus/rules.yaml"), target))
	p.await("up", "1")
	return p
}

func startPrometheusWith(t *testing.T, config string) prometheus {
	p := prometheus{t, freeAddress(t)}
	program := filepath.Join(os.Getenv("PROMETHEUS_BIN"), "prometheus")
	start(t, nil, program, "--web.listen-address="+p.address, "--storage.tsdb.path="+t.TempDir(), "--config.file="+config)
	return p
}

type sample struct {
	Metric map[string]string
	Value  [2]json.RawMessage
}

// value returns the second half of Prometheus's pair of a time and a quoted number.
func (s sample) value() string { return strings.Trim(string(s.Value[1]), `"`) }

func (p prometheus) query(query string) []sample {
	response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil // Prometheus is not listening yet.
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []sample }
	}
	_ = json.NewDecoder(response.Body).Decode(&answer) // While Prometheus starts, it answers in plain text.
	if answer.Error != "" {
		p.t.Fatalf("%s: %s", query, answer.Error)
	}
	return answer.Data.Result
}

// await waits until a query has one sample, with that value.
func (p prometheus) await(query, value string) {
	p.t.Helper()
	until(p.t, query+" to be "+value, func() bool {
		samples := p.query(query)
		return len(samples) == 1 && samples[0].value() == value
	})
}

// collector takes OTLP three ways and serves it to Prometheus.
type collector struct {
	process
	config                       string
	grpc, http, mutual, scrapeAt string
	server, client               testkit.Identity
}

func startCollector(t *testing.T) *collector {
	c := &collector{grpc: freeAddress(t), http: freeAddress(t), mutual: freeAddress(t), scrapeAt: freeAddress(t), server: testkit.NewIdentity(t), client: testkit.NewIdentity(t)}
	c.config = file(t, `
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}
  otlp/mutual: {protocols: {grpc: {endpoint: %q, tls: {cert_file: %q, key_file: %q, client_ca_file: %q}}}}
exporters:
  prometheus: {endpoint: %q}
service:
  pipelines: {metrics: {receivers: [otlp, otlp/mutual], exporters: [prometheus]}}
`, c.grpc, c.http, c.mutual, c.server.CertificateFile, c.server.KeyFile, c.client.CertificateFile, c.scrapeAt)
	c.start(t)
	return c
}

func (c *collector) start(t *testing.T) {
	c.process = start(t, nil, collectorBinary, "--config="+c.config, ownTelemetryOff)
	untilListening(t, c.mutual)
}

func startAgent(t *testing.T, node string, variables ...string) {
	start(t, append(variables, "OTEL_METRIC_EXPORT_INTERVAL=500", "OTEL_EXPORTER_OTLP_TIMEOUT=2000"), agentBinary, "run", "--node-name", node)
}
