//go:build pipeline

// Package pipeline tests the agent with a real Collector and a real Prometheus, all on loopback. "make pipeline" runs it.
package pipeline

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/process"
)

var (
	agentBinary     = testkit.Repository("bin/otelrdma")
	collectorBinary = testkit.Repository("bin/collector/otelcol-rdma")
)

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

// start runs a program with no variables but those given. It must exit cleanly when it is stopped or the test ends.
func start(t testing.TB, variables []string, program string, arguments ...string) *process.Process {
	return process.Start(t, process.Command(t, variables, program, arguments...), process.ExitsCleanly)
}

var until = process.Until

func untilListening(t testing.TB, address string) {
	until(t, address, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
}

func startAgent(t *testing.T, node string, variables ...string) {
	start(t, append(variables, "OTEL_METRIC_EXPORT_INTERVAL=500", "OTEL_EXPORTER_OTLP_TIMEOUT=2000"), agentBinary, "run", "--node-name", node)
}
