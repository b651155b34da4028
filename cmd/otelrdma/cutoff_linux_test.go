package main

import (
	"os"
	"path/filepath"
	"testing"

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
