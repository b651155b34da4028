//go:build slurm

package slurm

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/test/process"
)

func TestHealthyNodeRunsJobs(t *testing.T) {
	c := startCluster(t, frequentHealthChecks)
	// sbatch gives these to the job. If they reached the script, the node would fail it or the job would get no baseline.
	c.environment = append(c.environment, "OTELRDMA_EXPECTED_PORTS=99", "SLURM_SCRIPT_CONTEXT="+epilog, "SLURMD_NODENAME=other")
	j := c.startJob()
	if got := c.baselines(); len(got) != 1 {
		t.Errorf("the prolog left %q, want one baseline", got)
	}
	j.finish()
	c.awaitHealthCheck()
	c.wantState("idle none")
	if got := c.baselines(); len(got) != 0 {
		t.Errorf("the epilog left %q", got)
	}
	wantMatch(t, "the log", c.syslog(), "^$")
}

func TestHealthCheckDrainsAndResumes(t *testing.T) {
	c := startCluster(t, frequentHealthChecks)
	c.unplug("mlx5_1")
	c.awaitHealthCheck()
	c.wantState(`drained otelrdma: mlx5_1\b.*(?i:down).* \(health check\)`)

	c.setPort("mlx5_2", "rate", "25 Gb/sec (1X EDR)")
	c.plug("mlx5_1")
	c.awaitHealthCheck()
	c.wantState(`drained otelrdma: mlx5_2\b.*25.* \(health check\)`)

	// A check that gives no verdict is not a pass.
	c.configure("OTELRDMA_EXPECTED_PORTS=eight")
	c.awaitHealthCheck()
	c.setPort("mlx5_2", "rate", "100 Gb/sec (4X EDR)")
	c.awaitHealthCheck()
	c.wantState(`drained otelrdma: mlx5_2\b.*`)

	c.configure("")
	c.awaitHealthCheck()
	c.wantState("idle none")
}

func TestAdministratorsDrainStays(t *testing.T) {
	c := startCluster(t, frequentHealthChecks)
	j := c.startJob()
	c.run("scontrol", "update", "NodeName="+nodeName, "State=DRAIN", "Reason=new DIMM on Monday")
	c.unplug("mlx5_1")
	c.awaitHealthCheck()
	j.finish()
	wantMatch(t, "the log", c.syslog(), `(?s)health check: failed: mlx5_1.*epilog of job 1: failed: mlx5_1`)
	c.wantState("drained new DIMM on Monday")

	c.plug("mlx5_1")
	c.awaitHealthCheck()
	c.wantState("drained new DIMM on Monday")
}

func TestPrologKeepsAJobFromABadNode(t *testing.T) {
	c := startCluster(t, noHealthChecks)
	c.unplug("mlx5_3")
	j := c.submit()
	c.awaitState("drained")
	process.Until(t, "the job to be requeued", func() bool { return strings.HasPrefix(j.status(), "PENDING") })
	c.wantState(`drained otelrdma: mlx5_3\b.*(?i:down).* \(prolog of job 1\)`)
	if j.isRunning() {
		t.Error("the job has started")
	}
	// A job that is held has the priority 0.
	wantMatch(t, "the job", c.run("scontrol", "show", "job", j.id), `(?s)Priority=[1-9].*Restarts=1`)
	if got := c.baselines(); len(got) != 0 {
		t.Errorf("the job left %q", got)
	}

	c.plug("mlx5_3")
	c.wantExit(0, healthCheck)
	c.wantState(`drained otelrdma: mlx5_3\b.*`)
}

func TestFlapDuringAJobDrainsForGood(t *testing.T) {
	c := startCluster(t, frequentHealthChecks)
	// The health check must not use a state file, or it would drain the node for the flap and then resume it.
	c.configure("OTELRDMA_STATE=" + c.path("agent.state") + "\nOTELRDMA_FORMAT=json")
	before := c.startJob()
	c.setPort("mlx5_2", "counters/link_downed", "1")
	after := c.startJob()
	after.finish()
	c.awaitHealthCheck()
	c.wantState("mixed none")

	before.finish()
	const drained = `drained otelrdma: mlx5_2\b.*(?i:down).* \(epilog of job 1\)`
	c.wantState(drained)
	c.awaitHealthCheck()
	c.wantState(drained)
	if exists(c.path("agent.state")) {
		t.Error("the state file of the settings was used")
	}
}

func TestEpilogTakesOverFromTheHealthCheck(t *testing.T) {
	c := startCluster(t, frequentHealthChecks)
	j := c.startJob()
	c.unplug("mlx5_4")
	c.setPort("mlx5_4", "counters/link_downed", "1")
	c.awaitHealthCheck()
	c.wantState(`draining otelrdma: mlx5_4\b.* \(health check\)`)

	j.finish()
	c.plug("mlx5_4")
	c.awaitHealthCheck()
	c.wantState(`drained otelrdma: mlx5_4\b.* \(epilog of job 1\)`)
}

func TestSlurmDrainsIfScontrolCannot(t *testing.T) {
	c := startCluster(t, noHealthChecks)
	c.write("bin/scontrol", "#!/bin/sh\necho no controller >&2; exit 1")
	j := c.startJob()
	c.unplug("mlx5_1")
	j.finish()
	c.wantState("drained Epilog error")
	wantMatch(t, "the log", c.syslog(), "scontrol show failed: no controller")

	c.run("scontrol", "update", "NodeName="+nodeName, "State=RESUME")
	c.submit()
	c.awaitState("drained")
	c.wantState("drained Prolog error")
}
