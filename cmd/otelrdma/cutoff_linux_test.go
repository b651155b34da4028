package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The deadline leaves a busy machine time for everything but the read that never ends.
const shortDeadline = "OTELRDMA_READ_TIMEOUT=2s"

func TestShowFailsIfAReadIsCutOff(t *testing.T) {
	t.Parallel()
	root, _ := slowHost(t)
	run(t, shortDeadline, "show", "--root", root).want(t, exitFailure, "rdma.port.io", "sdp", "incomplete")
}

func TestDoctorFindsAReadThatIsCutOff(t *testing.T) {
	t.Parallel()
	root, _ := slowHost(t)
	run(t, shortDeadline, "doctor", "--root", root).want(t, exitFailure, "ok       port mlx5_0", "problem  sdp")
}

func TestInterruptedCommandsDoNotPassForComplete(t *testing.T) {
	for _, name := range []string{"show", "doctor"} {
		r := startReading(t, command(t, name))
		testkit.Must(t, r.Process.Signal(os.Interrupt))
		r.result().want(t, exitFailure, "interrupted")
	}
}

func TestRecordFailsIfAReadIsCutOff(t *testing.T) {
	t.Parallel()
	root, _ := slowHost(t)
	file := filepath.Join(t.TempDir(), "host")
	run(t, shortDeadline, "record", file, "-n", "1", "--root", root).want(t, exitFailure, "wrote 1 moment", "incomplete")
	run(t, "show", "--root", file, "--families", "port").want(t, 0, "rdma.port.io")
}

// hangingPort returns a tree in which a read of mlx5_1's state never ends.
func hangingPort(t *testing.T) (root, pipe string) {
	root = threePorts(t)
	pipe = filepath.Join(root, testkit.PortDir("mlx5_1"), "state")
	testkit.Must(t, os.Remove(pipe))
	testkit.Must(t, unix.Mkfifo(pipe, 0o600))
	return root, pipe
}

func TestCheckFailsADeviceThatHangs(t *testing.T) {
	t.Parallel()
	root, _ := hangingPort(t)
	run(t, "check", "--root", root, "--timeout", "6s", "--watch", "1h").want(t, exitFailure, "mlx5_1: its firmware does not answer")
}

func TestCheckEndsAlthoughItsRootHangs(t *testing.T) {
	t.Parallel()
	root := threePorts(t)
	// This file is read after the engine's deadline has done its work.
	pipe := filepath.Join(root, "proc/sys/kernel/random/boot_id")
	testkit.Must(t, os.MkdirAll(filepath.Dir(pipe), 0o700))
	testkit.Must(t, unix.Mkfifo(pipe, 0o600))
	run(t, "check", "--root", root, "--timeout", "1s").want(t, exitUnknown, "did not end within 1s")
}

func TestAnInterruptedCheckIsUnknown(t *testing.T) {
	root, pipe := hangingPort(t)
	var output strings.Builder
	cmd := command(t, patientCheck, "check", "--root", root)
	cmd.Stdout = &output
	cmd.Stderr = &output
	testkit.Must(t, cmd.Start())
	// This returns once the command has opened the other end.
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	testkit.Must(t, err)
	defer writer.Close()
	testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait() // The result has the status.
	result{stdout: output.String(), code: cmd.ProcessState.ExitCode()}.want(t, exitUnknown, "interrupted")
}
