//go:build lab

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

// script is a shell script that runs while the test goes on, in a process group of its own.
type script struct {
	t      *testing.T
	shell  *exec.Cmd
	output strings.Builder
	ended  chan struct{}
}

// startStuckScript returns once the script has sent the port's firmware a command that has no answer.
func startStuckScript(t *testing.T, port *guest.Function, text string) *script {
	before := port.Waiting()
	s := &script{t: t, shell: exec.Command("/bin/sh", "-c", text), ended: make(chan struct{})}
	s.shell.Stdout = &s.output
	s.shell.Stderr = &s.output
	s.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	guest.Must(t, s.shell.Start())
	go func() {
		_ = s.shell.Wait() // A script prints the statuses that matter.
		close(s.ended)
	}()
	guest.Until(t, "a read is stuck", func() bool { return port.Waiting() > before })
	return s
}

// wait returns the output, once the shell has ended and no process holds its output open any more.
// It gives up long before the driver gives up on a command.
func (s *script) wait() string {
	s.t.Helper()
	select {
	case <-s.ended:
		return s.output.String()
	case <-time.After(patience):
		s.t.Fatalf("this did not return: %s", s.shell.Args[2])
		return ""
	}
}

// otelrdmaProcesses returns the directories in /proc of all processes that have that name.
func otelrdmaProcesses(t *testing.T) []string {
	files, err := filepath.Glob("/proc/[0-9]*/comm")
	guest.Must(t, err)
	var directories []string
	for _, file := range files {
		name, _ := os.ReadFile(file) // The process may have ended since.
		if string(name) == "otelrdma\n" {
			directories = append(directories, filepath.Dir(file))
		}
	}
	return directories
}

func TestCommandsReturnWhileFirmwareIsStuck(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	receiver := testkit.Receiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
	t.Setenv("OTELRDMA_DEVICES", port.Device())
	t.Setenv("OTELRDMA_FAMILIES", "port")
	t.Setenv("OTELRDMA_READ_TIMEOUT", "1500ms")
	port.Hang(guest.AllCommands)

	cases := []struct {
		text string
		want []string
	}{
		// Descriptor 3 is one more end of the pipe whose closing the shell waits for.
		{`text=$(otelrdma show 2>&1 3>&1); echo "status $? $text"`, []string{"status 1", "no answer in time", "rdma.reader.up"}},
		{`{ otelrdma doctor; echo status $?; } | cat`, []string{"status 1", "problem port mlx5_0"}},
		{`{ otelrdma record -n 1 -o -; echo status $? >&2; } | zcat`, []string{"status 1", "wrote 1 moment", "otelrdma-recording"}},
		{`yes | otelrdma run --once; echo status $?`, []string{"status 1", "the export is incomplete"}},
		{`{ otelrdma top -n 1 --interval 10ms; echo status $?; } | cat`, []string{"status 0", "no answer in time"}},
	}
	var scripts []*script
	for _, c := range cases {
		scripts = append(scripts, startStuckScript(t, port, c.text))
	}
	for i, c := range cases {
		wantText(t, scripts[i].wait(), c.want...)
	}
	testkit.Received(receiver).Want(t, "reader.up port mlx5_0 -> 0")

	if left := otelrdmaProcesses(t); len(left) != len(cases) || port.Waiting() != len(cases) {
		t.Errorf("%d runs have left %d firmware commands and the processes %v, want one of each for a run", len(cases), port.Waiting(), left)
	}
	port.Release()
	guest.Until(t, "the processes have gone", func() bool { return len(otelrdmaProcesses(t)) == 0 })
}

func TestKilledCommandsReturnWhileFirmwareIsStuck(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	port.Hang(guest.AllCommands)
	const endless = "exec otelrdma show --devices mlx5_0 --read-timeout 10m 3>&1"

	// This is how a batch system or a monitoring system ends a check that takes too long.
	s := startStuckScript(t, port, endless)
	guest.Must(t, syscall.Kill(-s.shell.Process.Pid, syscall.SIGKILL))
	s.wait()

	// The kernel does not tell the parent of this death, since one of the child's threads lives on.
	s = startStuckScript(t, port, endless)
	children := guest.Sh(t, "cat /proc/%d/task/*/children", s.shell.Process.Pid)
	guest.Sh(t, "kill -KILL %s", children)
	wantText(t, s.wait(), "ended without a result")

	port.Release()
	guest.Until(t, "the processes have gone", func() bool { return len(otelrdmaProcesses(t)) == 0 })
}

func TestCommandsDoNotLeaveOutASlowStateInSilence(t *testing.T) {
	// The one counter takes one firmware command and the state several, so the deadline falls into the read of the state.
	port := guest.AddPort(t, guest.InfiniBand)
	port.Set("ib.symbol_error_counter=7")
	run := func(command string) string {
		port.Delay(guest.AllCommands, 1200*time.Millisecond)
		defer port.Release()
		return guest.Sh(t, "otelrdma %s --metrics rdma.port.symbol_error,rdma.port.up --devices mlx5_0 --read-timeout 2s || echo status $?", command)
	}
	wantText(t, run("show"), "rdma.port.symbol_error 7", "state of port 1", "incomplete", "status 1")
	guest.Until(t, "its child has gone", func() bool { return len(otelrdmaProcesses(t)) == 0 })
	wantText(t, run("doctor"), "problem port mlx5_0", "state of port 1", "status 1")
}
