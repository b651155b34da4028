//go:build slurm

package slurm

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/process"
)

// slurmRoot is where fetch.sh has unpacked the packages.
var slurmRoot = os.Getenv("SLURM_ROOT")

// These lines of slurm.conf follow the shipped ones, and replace them.
const (
	frequentHealthChecks = "HealthCheckInterval=2\nHealthCheckNodeState=ANY"
	noHealthChecks       = "HealthCheckInterval=0"
)

const slurmConf = `
ClusterName=test
SlurmctldHost=localhost
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=$CONTROLLER_PORT
SlurmdPort=$NODE_PORT
AuthInfo=socket=$DIR/munge.socket
PluginDir=$PLUGINS
StateSaveLocation=$DIR/controller
SlurmdSpoolDir=$DIR/spool
SlurmctldPidFile=$DIR/slurmctld.pid
SlurmdPidFile=$DIR/slurmd.pid
# At this level slurmd logs each health check that has ended.
SlurmdDebug=debug2
MailProg=/bin/true
RebootProgram=/bin/true
ProctrackType=proctrack/pgid
# Jobs share the node, which may claim more processors than the machine has.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$NODE NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
`

// A cluster is a munged, a slurmctld and the slurmd of one node.
type cluster struct {
	*node
	environment []string
	slurmd      *process.Process
}

func startCluster(t *testing.T, healthChecks string) *cluster {
	if slurmRoot == "" || os.Getuid() != 0 {
		t.Fatal(`run these tests with "make slurm", as root`)
	}
	t.Parallel()
	c := &cluster{node: newNode(t)}
	plugins, err := filepath.Glob(slurmRoot + "/usr/lib/*/slurm-wlm")
	if len(plugins) != 1 {
		t.Fatalf("Slurm's plugins are in %q: %v", plugins, err)
	}
	c.environment = []string{"SLURM_CONF=" + c.path("slurm.conf"), "LD_LIBRARY_PATH=" + plugins[0] + ":" + filepath.Dir(plugins[0])}
	c.write("bin/scontrol", fmt.Sprintf("#!/bin/sh\n%s exec %s/usr/bin/scontrol \"$@\"\n", strings.Join(c.environment, " "), slurmRoot))

	values := map[string]string{"DIR": c.dir, "PLUGINS": plugins[0], "NODE": nodeName, "CONTROLLER_PORT": testkit.FreePort(t), "NODE_PORT": testkit.FreePort(t)}
	shipped := strings.ReplaceAll(read(t, testkit.Repository("deploy/slurm/slurm.conf")), "/usr/libexec/otelrdma", c.dir)
	// By default a batch job waits up to three seconds for the scheduler.
	shipped = strings.Replace(shipped, "\nSchedulerParameters=", "\nSchedulerParameters=batch_sched_delay=0,", 1)
	c.write("slurm.conf", os.Expand(slurmConf, func(name string) string { return values[name] })+shipped+healthChecks+"\n")

	c.write("munge.key", rand.Text()+rand.Text())
	c.start("munged", "--foreground", "--force", "--socket="+c.path("munge.socket"), "--key-file="+c.path("munge.key"),
		"--pid-file="+c.path("munged.pid"), "--seed-file="+c.path("munged.seed"))
	process.Until(t, "munged", func() bool { return exists(c.path("munged.pid")) })
	controller := c.start("slurmctld-wlm", "-D")
	process.Until(t, "slurmctld", func() bool { return strings.Contains(controller.Log(), "Running as primary controller") })
	c.slurmd = c.start("slurmd-wlm", "-D", "-N", nodeName, "-d", slurmRoot+"/usr/sbin/slurmstepd-wlm")
	c.awaitState("idle")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the script logged:\n%s", c.syslog())
		}
		// The slurmstepd of a job would outlive the daemons.
		c.run("scancel", "--partition=all")
		process.Until(t, "all jobs to end", func() bool { return c.run("squeue", "--noheader") == "" })
	})
	return c
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// start runs a daemon until the test ends. Slurm can only listen on all addresses or on that of the host's name,
// so the daemon gets a UTS namespace in which that name is localhost.
func (c *cluster) start(daemon string, arguments ...string) *process.Process {
	variables := append([]string{"PATH=/usr/bin:/bin"}, c.environment...)
	cmd := process.Command(c.t, variables, "unshare", "--uts", "sh", "-c", `hostname localhost && exec "$0" "$@"`, slurmRoot+"/usr/sbin/"+daemon)
	cmd.Args = append(cmd.Args, arguments...)
	cmd.Dir = c.dir
	return process.Start(c.t, cmd, process.Terminated)
}

// run runs one of Slurm's commands, and returns its standard output.
func (c *cluster) run(command string, arguments ...string) string {
	c.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(slurmRoot+"/usr/bin/"+command, arguments...)
	cmd.Env = c.environment
	cmd.Dir = c.dir
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%s %q: %v\n%s", command, arguments, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// state returns the node's state and reason, such as "idle none". It leaves out the star that follows the state
// from an update until slurmd's next answer.
func (c *cluster) state() string {
	state, reason, _ := strings.Cut(c.run("sinfo", "--noheader", "--format=%T %E"), " ")
	return strings.TrimSuffix(state, "*") + " " + reason
}

func (c *cluster) wantState(pattern string) {
	c.t.Helper()
	wantMatch(c.t, "the node", c.state(), "^"+pattern+"$")
}

func (c *cluster) awaitState(state string) {
	c.t.Helper()
	process.Until(c.t, "the node to be "+state, func() bool { return strings.HasPrefix(c.state(), state+" ") })
}

// awaitHealthCheck waits until slurmd has run a health check that began after this call, and none is running.
func (c *cluster) awaitHealthCheck() {
	c.t.Helper()
	before, _ := c.healthChecks()
	process.Until(c.t, "a health check", func() bool {
		begun, ended := c.healthChecks()
		return begun > before && ended == begun
	})
}

func (c *cluster) healthChecks() (begun, ended int) {
	log := c.slurmd.Log()
	// slurmd runs one health check when it starts, and the others when slurmctld asks.
	return 1 + strings.Count(log, "Processing RPC: REQUEST_HEALTH_CHECK"), strings.Count(log, "health_check success")
}

// A job runs until the test finishes it.
type job struct {
	*cluster
	id string
}

func (c *cluster) submit() job {
	const script = `touch running.$SLURM_JOB_ID; while [ -e running.$SLURM_JOB_ID ]; do sleep 0.1; done`
	return job{c, c.run("sbatch", "--parsable", "--wrap=PATH=/usr/bin:/bin; "+script)}
}

func (c *cluster) startJob() job {
	c.t.Helper()
	j := c.submit()
	process.Until(c.t, "job "+j.id+" to run", j.isRunning)
	return j
}

func (j job) isRunning() bool { return exists(j.path("running." + j.id)) }

// status returns the job's state, and the reason for it.
func (j job) status() string {
	return j.run("squeue", "--noheader", "--states=all", "--jobs="+j.id, "--format=%T %r")
}

// finish lets the job end, and waits for its epilog.
func (j job) finish() {
	j.t.Helper()
	testkit.Must(j.t, os.Remove(j.path("running."+j.id)))
	process.Until(j.t, "job "+j.id+" to complete", func() bool { return strings.HasPrefix(j.status(), "COMPLETED") })
}
