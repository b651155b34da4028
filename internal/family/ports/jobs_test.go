package ports_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
	"github.com/otelrdma/otelrdma/internal/tools/record"
)

func withOwners(c *collect.Config) { c.Owners = true }

// redactedReplay records a moment of k with its owners, writes it and reads it back.
func redactedReplay(t *testing.T, k host.Kernel) host.Kernel {
	t.Helper()
	taker := record.Taker{Config: collect.DefaultConfig()}
	taker.Config.Kernel, taker.Config.Owners = k, true
	moment, err := taker.Take(t.Context())
	testkit.Must(t, err)
	recording.NewRedactor().Redact(moment)
	var taken recording.Recording
	var file bytes.Buffer
	testkit.Must(t, taken.Add(moment))
	testkit.Must(t, taken.Write(&file))
	opened, err := recording.Read(&file)
	testkit.Must(t, err)
	return opened.Play(false)
}

// wantOwnerFinding checks that doctor has exactly one finding whose message has the subject.
func wantOwnerFinding(t *testing.T, k host.Kernel, verdict doctor.Verdict, subject, remedy string) {
	t.Helper()
	findings := doctor.Examine(t.Context(), testkit.NewCollector(t, k, withOwners).Engine)
	found := slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return !strings.Contains(f.Message, subject) })
	if len(found) != 1 || found[0].Verdict != verdict || !strings.Contains(found[0].Remedy, remedy) {
		t.Errorf("want one %s about %q with the remedy %q, got %+v", verdict, subject, remedy, findings)
	}
}

func TestTwoJobsAreTwoSeries(t *testing.T) {
	for file, want := range map[string][]string{
		"slurm-sluid": {"slurm.job.id=s0ABCDEFGH1200 -> 11", "slurm.job.id=s0ABCDEFGH3400 -> 12"},
		"pbs-jobs":    {"pbs.job.id=4711.head -> 31", "pbs.job.id=4712.head -> 32"},
	} {
		k, err := root.Open("testdata/" + file + ".jsonl")
		testkit.Must(t, err)
		c := testkit.NewCollector(t, k, withOwners)
		c.Want("owner.resource.count qp "+want[0], "owner.resource.count qp "+want[1])
		if log := fmt.Sprint(c.Log.Take()); strings.Contains(log, "job") {
			t.Errorf("%s: %s", file, log)
		}
	}
}

// hostWithHolders has a process named solver in each cgroup. The first holds 1 queue pair, the second 2, the third 4.
func hostWithHolders(cgroups ...string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddNetlink("mlx5_0", 1, "", "out_of_buffer 1")
	var ownership nldev.Ownership
	for i, cgroup := range cgroups {
		pid := uint32(10 + i)
		k.Sockets.Processes.Set(fmt.Sprint(pid), testkit.Value(host.Process{Name: "solver", Cgroups: "0::" + cgroup + "\n"}))
		ownership.Holdings = append(ownership.Holdings, nldev.Holding{Owner: nldev.Owner{PID: pid}, Type: "qp", Count: 1 << i})
	}
	k.Sockets.Ownership.Set("1", testkit.Value(ownership))
	return k
}

func TestRedactionKeepsJobsApart(t *testing.T) {
	for _, c := range []struct{ cgroup, key, standIn string }{
		{"/system.slice/secret_slurmstepd.scope/s5K1KKYAYG5D0%d/step_0", "slurm.job.id", "s000000000000%d"},
		{"/pbs_jobs.service/jobid/4711[%d].secret", "pbs.job.id", "%d.server"},
	} {
		one, other := fmt.Sprintf(c.cgroup, 7), fmt.Sprintf(c.cgroup, 8)
		replay := redactedReplay(t, hostWithHolders(one, other, one+"/child"))
		points := testkit.NewCollector(t, replay, withOwners).Points()
		var counts []int64
		for number := 1; number <= 2; number++ {
			counts = append(counts, points.One(t, "owner.resource.count "+c.key+"="+fmt.Sprintf(c.standIn, number)).Int)
		}
		if slices.Sort(counts); !slices.Equal(counts, []int64{2, 1 + 4}) {
			t.Errorf("%s: the jobs hold %v", c.key, counts)
		}
		if process, err := host.ProcessByID.Ask(host.NewHost(replay, 0), 10); err != nil || strings.Contains(process.Cgroups, "secret") {
			t.Errorf("recorded: %+v, %v", process, err)
		}
	}
}

func TestJobThatCannotBeNamedIsSaidOnce(t *testing.T) {
	for _, c := range []struct{ cgroup, subject, remedy string }{
		{"/system.slice/slurmstepd.scope/new-%d/step_0", "Slurm jobs", "proctrack/cgroup"},
		{"/pbs_jobs.service/jobs/new-%d", "PBS jobs", "pbs_cgroups"},
		{"/lsf/cluster/job.%d.800.999", "LSF jobs", "only jobs of Slurm and PBS"},
		{"/htcondor/condor_execute_slot%d", "HTCondor jobs", "only jobs of Slurm and PBS"},
	} {
		live := hostWithHolders(fmt.Sprintf(c.cgroup, 1), fmt.Sprintf(c.cgroup, 2))
		for _, k := range []host.Kernel{live, redactedReplay(t, live)} {
			collector := testkit.NewCollector(t, k, withOwners)
			for range 2 {
				collector.Want("owner.resource.count -> 3", "reader.errors -> none")
			}
			collector.Log.Want(t, c.subject)
			wantOwnerFinding(t, k, doctor.Note, c.subject, c.remedy)
		}
	}
}
