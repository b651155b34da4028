package main

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// hourly leaves an agent only its first and its last export.
const hourly = "OTEL_METRIC_EXPORT_INTERVAL=3600000"

// agentProcess is an "otelrdma run" whose log the test reads as it is written.
type agentProcess struct {
	t      *testing.T
	cmd    *exec.Cmd
	stderr *bufio.Scanner
	log    strings.Builder
}

// startAgent takes the same words as command. The agent is killed when the test ends, or after a minute.
func startAgent(t *testing.T, words ...string) *agentProcess {
	t.Helper()
	cmd := command(t, words...)
	stderr, err := cmd.StderrPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop() })
	return &agentProcess{t: t, cmd: cmd, stderr: bufio.NewScanner(stderr)}
}

// await reads the log up to the next line that holds the fragment, and returns that line.
func (a *agentProcess) await(fragment string) string {
	a.t.Helper()
	for a.stderr.Scan() {
		line := a.stderr.Text()
		a.log.WriteString(line + "\n")
		if strings.Contains(line, fragment) {
			return line
		}
	}
	a.t.Fatalf("the agent ended without logging %q:\n%s", fragment, &a.log)
	return ""
}

// address waits until the agent serves, and returns its host and port.
func (a *agentProcess) address() string {
	a.t.Helper()
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(a.await("serves"))
}

// stop ends the agent as systemd would, and returns its whole log.
func (a *agentProcess) stop() string {
	a.t.Helper()
	testkit.Must(a.t, a.cmd.Process.Signal(syscall.SIGTERM))
	for a.stderr.Scan() {
		a.log.WriteString(a.stderr.Text() + "\n")
	}
	if err := a.cmd.Wait(); err != nil {
		a.t.Errorf("the agent ended with %v:\n%s", err, &a.log)
	}
	return a.log.String()
}

// get returns a page as the output, and its HTTP status as the code.
func get(t *testing.T, url string) result {
	t.Helper()
	response, err := http.Get(url)
	testkit.Must(t, err)
	body, err := io.ReadAll(response.Body)
	testkit.Must(t, errors.Join(err, response.Body.Close()))
	return result{stdout: string(body), code: response.StatusCode}
}
