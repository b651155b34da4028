// Package process runs the servers that a test needs, such as a Collector or Slurm's daemons, and waits for conditions.
package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// Command prepares a program with an empty home directory and no other variables but those given, so that the user's
// own settings cannot point it at a real server.
func Command(t testing.TB, variables []string, program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(program, arguments...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, variables...)
	return cmd
}

// Ending says how a process is stopped.
type Ending int

const (
	// ExitsCleanly sends SIGTERM, and fails the test unless the exit status is 0.
	ExitsCleanly Ending = iota
	// Terminated sends SIGTERM, and accepts any exit status.
	Terminated
	// Killed sends SIGKILL. It is for a server that is slow to shut down.
	Killed
)

// Process is a command that has been started.
type Process struct {
	*exec.Cmd
	t       testing.TB
	ending  Ending
	logPath string
	stopped sync.Once
}

// Start runs a command until it is stopped or the test ends.
func Start(t testing.TB, cmd *exec.Cmd, ending Ending) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t, ending: ending, logPath: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logPath)
	testkit.Must(t, err)
	defer log.Close() // The process gets a descriptor of its own.
	cmd.Stdout = log
	cmd.Stderr = log
	testkit.Must(t, cmd.Start())
	t.Cleanup(p.Stop)
	return p
}

// Log returns what the process has written so far to its standard output and standard error.
func (p *Process) Log() string {
	content, err := os.ReadFile(p.logPath)
	testkit.Must(p.t, err)
	return string(content)
}

// Stop ends the process and waits for it. If the test has failed, it also shows the end of the log.
func (p *Process) Stop() { p.stopped.Do(p.stop) }

func (p *Process) stop() {
	signal := syscall.SIGTERM
	if p.ending == Killed {
		signal = syscall.SIGKILL
	}
	_ = p.Process.Signal(signal) // If it has ended already, Wait says how.
	if err := p.Wait(); err != nil && p.ending == ExitsCleanly {
		p.t.Errorf("%s ended with %v", filepath.Base(p.Path), err)
	}
	if p.t.Failed() {
		const shownBytes = 3000
		log := p.Log()
		p.t.Logf("the end of the log of %s:\n%s", p.Cmd, log[max(len(log)-shownBytes, 0):])
	}
}

// Until waits until done returns true. The time limit is generous, since the machine may be busy.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
		time.Sleep(200 * time.Millisecond)
	}
}
