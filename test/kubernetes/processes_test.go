//go:build kubernetes

// Package kubernetes tests the Helm chart with a real Helm, API server, Collector and Prometheus, all on loopback.
// "make kubernetes" runs it. There is no kubelet and no Prometheus Operator, so the tests play their parts.
package kubernetes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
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
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	cmd := exec.Command(program, arguments...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, variables...)
	cmd.Stdout = log
	cmd.Stderr = log
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
		if t.Failed() {
			content := read(t, log.Name())
			t.Logf("the end of the log of %s:\n%s", filepath.Base(program), content[max(len(content)-2000, 0):])
		}
	})
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// tryHelm runs Helm without any of the user's settings, so that it knows no cluster unless the arguments name one.
func tryHelm(t *testing.T, arguments ...string) (string, error) {
	cmd := exec.Command(os.Getenv("HELM"), arguments...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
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
