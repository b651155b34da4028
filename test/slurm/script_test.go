//go:build slurm

package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// These are the values of SLURM_SCRIPT_CONTEXT.
const (
	healthCheck = ""
	prolog      = "prolog_slurmd"
	epilog      = "epilog_slurmd"
)

// wantExit runs the script as slurmd would for job 42, with an empty log.
func (n *node) wantExit(want int, context string, variables ...string) {
	n.t.Helper()
	n.write("syslog", "")
	cmd := exec.Command(n.path("slurm-gate"))
	cmd.Dir = n.dir
	cmd.Env = append([]string{"SLURMD_NODENAME=" + nodeName, "SLURM_JOB_ID=42", "SLURM_SCRIPT_CONTEXT=" + context}, variables...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != want {
		n.t.Fatalf("as %q the script ended with %v, want status %d:\n%s%s", context, err, want, output, n.syslog())
	}
}

func TestNoVerdictDrainsNothing(t *testing.T) {
	c := startCluster(t, noHealthChecks)
	// Each case has its effect on top of those before it.
	for _, test := range []struct {
		logged string
		cause  func()
	}{
		{"no verdict, status 3", func() { c.setPort("mlx5_1", "state", "?") }},
		{"OTELRDMA_EXPECTED_PORTS", func() {
			c.unplug("mlx5_2")
			c.configure("OTELRDMA_EXPECTED_PORTS=eight")
		}},
		{"no verdict, status 127", func() { testkit.Must(t, os.Remove(c.path("bin/otelrdma"))) }},
		// This is how otelrdma ends when its child is killed.
		{"no verdict, status 1", func() { testkit.Must(t, os.Symlink("/bin/false", c.path("bin/otelrdma"))) }},
	} {
		test.cause()
		for _, context := range []string{healthCheck, prolog, epilog} {
			c.wantExit(0, context)
			wantMatch(t, "the log", c.syslog(), test.logged+`\b`)
		}
		c.startJob().finish()
		c.wantState("idle none")
	}
}

func TestEachPrologTakesANewBaseline(t *testing.T) {
	c := startCluster(t, noHealthChecks)
	c.wantExit(0, prolog)
	c.setPort("mlx5_0", "counters/link_downed", "3")
	c.wantExit(0, prolog)
	c.wantExit(0, epilog)
	c.wantState("idle none")

	// An epilog without a baseline sees no rise, but it does see what is wrong now.
	c.setPort("mlx5_0", "counters/link_downed", "4")
	c.wantExit(0, epilog)
	c.wantState("idle none")
	c.unplug("mlx5_0")
	c.wantExit(0, epilog)
	c.wantState(`drained otelrdma: mlx5_0\b.* \(epilog of job 42\)`)
}

func TestNodeThatIsDownOrAwaitsARebootIsLeftAlone(t *testing.T) {
	c := startCluster(t, noHealthChecks)
	wantLeftAlone := func(change ...string) {
		t.Helper()
		c.run("scontrol", change...)
		before := c.state()
		c.unplug("mlx5_2")
		c.wantExit(0, healthCheck)
		c.plug("mlx5_2")
		c.wantExit(0, healthCheck)
		c.wantState(regexp.QuoteMeta(before))
	}
	// The job keeps the reboot waiting.
	j := c.startJob()
	const ours = "Reason=otelrdma: mlx5_1 is down (health check)"
	wantLeftAlone("reboot", "ASAP", ours, nodeName)
	c.run("scontrol", "cancel_reboot", nodeName)
	j.finish()

	c.run("scontrol", "update", "NodeName="+nodeName, "State=DOWN", "Reason=bad fan")
	wantLeftAlone("update", "NodeName="+nodeName, "State=DRAIN", ours)
	c.run("scontrol", "update", "NodeName="+nodeName, "State=UNDRAIN")
	wantLeftAlone("update", "NodeName="+nodeName, "State=DOWN", "Reason=bad fan")
}

func TestHostsTextStaysText(t *testing.T) {
	c := startCluster(t, noHealthChecks)
	const name = `$(touch x) * 'a' State=IDLE`
	testkit.Must(t, os.Rename(filepath.Join(c.root, testkit.DeviceDir("mlx5_1")), filepath.Join(c.root, testkit.DeviceDir(name))))
	c.unplug(name)
	c.wantExit(0, healthCheck)
	if got := c.state(); !strings.HasPrefix(got, "drained otelrdma: "+name) {
		t.Errorf("the node is %q", got)
	}
	c.plug(name)
	c.wantExit(0, healthCheck)
	c.wantState("idle none")
}

func TestEnvironmentDoesNotReachTheCheck(t *testing.T) {
	n := newNode(t)
	n.wantExit(0, prolog, "OTELRDMA_EXPECTED_PORTS=99", "PATH=/nowhere", "IFS=/", "otelrdma=/bin/false")
	wantMatch(t, "the log", n.syslog(), "^$")
}

func TestSettingsAreReadAsSystemdReadsThem(t *testing.T) {
	n := newNode(t)
	n.write("bin/scontrol", "#!/bin/sh\n")
	testkit.Must(t, os.Rename(n.root, n.path("a host")))
	n.root = n.path("a host")
	n.unplug("mlx5_1")
	n.configure("#OTELRDMA_WITHOUT_DEVICES=mlx5_1\n ; OTELRDMA_WITHOUT_DEVICES=mlx5_1")
	n.wantExit(1, prolog)

	// If the shell expanded globs, it would find this file.
	n.write("OTELRDMA_WITHOUT_DEVICES=mlx5_1x", "")
	root := "OTELRDMA_ROOT=" + n.root
	for _, content := range []string{
		root + "\nOTELRDMA_WITHOUT_DEVICES=mlx5_1*",
		"\uFEFFOTELRDMA_WITHOUT_DEVICES=mlx5_1\r\n" + root + "\r\n",
		"# Settings\r" + root + "\rOTELRDMA_WITHOUT_DEVICES=mlx5_1\r",
		"\t OTELRDMA_ROOT = '" + n.root + "' \nOTELRDMA_WITHOUT_DEVICES = \"rxe*, mlx5_1\"\n",
		root + "\nOTELRDMA_WITHOUT_DEVICES=rxe0,\\\n  mlx5_1\\*\n",
		root + "\nOTELRDMA_WITHOUT_DEVICES=\"rxe0\nmlx5_1\"\n",
		root + "\nOTELRDMA_WITHOUT_DEVICES=rxe0\nOTELRDMA_WITHOUT_DEVICES=mlx5_1\n",
		root + "\ntouch ran\nOTELRDMA_NODE_NAME=$(touch ran)`touch ran`\nOTELRDMA_WITHOUT_DEVICES=mlx5_1\n",
	} {
		n.write("settings", content)
		n.wantExit(0, prolog)
		if logged := n.syslog(); logged != "" || exists(n.path("ran")) {
			t.Errorf("%q was run, or not understood: %s", content, logged)
		}
	}

	for content, logged := range map[string]string{
		root + "\nexport OTELRDMA_WITHOUT_DEVICES=mlx5_1\n": "line 2: write NAME=value",
		root + "\nOTELRDMA_WITHOUT_DEVICES: mlx5_1\n":       "line 2: write NAME=value",
		root + "\nOTELRDMA_WITHOUT_DEVICES=\"mlx5_1\n":      "quotation mark is not closed",
		"\xff\xfeO\x00T\x00":                                "not UTF-16",
	} {
		n.write("settings", content)
		n.wantExit(0, prolog)
		wantMatch(t, "the log", n.syslog(), "nothing was checked: .*"+logged)
	}
}
