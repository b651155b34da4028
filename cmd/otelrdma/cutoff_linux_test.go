package main

import "testing"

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
