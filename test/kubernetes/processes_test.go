//go:build kubernetes

// Package kubernetes tests the Helm chart with a real Helm, API server, Collector and Prometheus, all on loopback.
// "make kubernetes" runs it. There is no kubelet and no Prometheus Operator, so the tests play their parts.
package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/process"
)

const loopback = "127.0.0.1"

var (
	chart           = testkit.Repository("deploy/helm/otelrdma")
	agentBinary     = testkit.Repository("bin/otelrdma")
	collectorBinary = testkit.Repository("bin/collector/otelcol-rdma")
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return content
}

// file writes a file that lasts until the test ends, and returns its path.
func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// start runs a program with no variables but those given, until the test ends.
func start(t *testing.T, variables []string, program string, arguments ...string) {
	process.Start(t, process.Command(t, variables, program, arguments...), process.Killed)
}

// tryHelm runs Helm without any of the user's settings, so that it knows no cluster unless the arguments name one.
func tryHelm(t *testing.T, arguments ...string) (string, error) {
	cmd := process.Command(t, nil, os.Getenv("HELM"), arguments...)
	var messages strings.Builder
	cmd.Stderr = &messages
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s%s", strings.Join(arguments, " "), err, output, &messages)
	}
	return string(output), nil
}

func helm(t *testing.T, arguments ...string) string {
	t.Helper()
	output, err := tryHelm(t, arguments...)
	testkit.Must(t, err)
	return output
}
