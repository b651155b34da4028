package ports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

func TestOwnersHaveTheirOwnBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		k.AddNetlink("odd", 1, "", "out_of_buffer 1")
		k.Sockets.Processes.Set("7", testkit.Value(host.Process{Name: "train\x1b[2J\xff", Cgroups: "4:memory:/slurm/uid_1/job_12/step_0\n"}))
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Holdings: []nldev.Holding{
			{Owner: nldev.Owner{PID: 7}, Type: "qp", Port: 1, Count: 20000},
			{Owner: nldev.Owner{Module: "ib_core"}, Type: "qp", Port: 1, Count: 1},
			{Type: "mr", Count: 2, Bytes: 4096},
		}}))
		k.Hook("netlink/owners/1", func() error {
			time.Sleep(10 * time.Second)
			return nil
		})
		c := testkit.NewCollector(t, k, testkit.Everything)
		// The first collection gives up waiting for the owners. The second finds their answer ready.
		steps := []struct {
			wait time.Duration
			want string
		}{
			{250 * time.Millisecond, "owner.* -> none"},
			{0, "owner.resource.count qp job.id=12 train\x1b[2J\\xff -> 20000\nowner.resource.count [ib_core] -> 1\nowner.memory.usage -> 4096"},
		}
		for _, step := range steps {
			began := time.Now()
			c.Want(step.want, "port.up -> 1", "reader.up odd -> 1")
			if waited := time.Since(began); waited != step.wait {
				t.Errorf("waited %v, want %v", waited, step.wait)
			}
			time.Sleep(time.Minute)
		}
		c.Log.Want(t)
	})
}

func TestTwoJobsAreTwoSeries(t *testing.T) {
	cases := map[string][]string{
		"slurm-sluid": {"slurm.job.id=s0ABCDEFGH1200 -> 11", "slurm.job.id=s0ABCDEFGH3400 -> 12"},
		"pbs-jobs":    {"pbs.job.id=4711.head -> 31", "pbs.job.id=4712.head -> 32"},
	}
	for file, want := range cases {
		k, err := root.Open("testdata/" + file + ".jsonl")
		testkit.Must(t, err)
		c := testkit.NewCollector(t, k, withOwners)
		c.Want("owner.resource.count qp "+want[0], "owner.resource.count qp "+want[1])
		log := fmt.Sprint(c.Log.Take())
		if strings.Contains(log, "job") {
			t.Errorf("%s: %s", file, log)
		}
	}
}

func TestRedactionKeepsJobsApart(t *testing.T) {
	cases := []struct{ cgroup, key, standIn string }{
		{"/system.slice/secret_slurmstepd.scope/s5K1KKYAYG5D0%d/step_0", "slurm.job.id", "s000000000000%d"},
		{"/pbs_jobs.service/jobid/4711[%d].secret", "pbs.job.id", "%d.server"},
	}
	for _, tc := range cases {
		one := fmt.Sprintf(tc.cgroup, 7)
		other := fmt.Sprintf(tc.cgroup, 8)
		replay := redactedReplay(t, hostWithHolders(one, other, one+"/child"))
		points := testkit.NewCollector(t, replay, withOwners).Points()
		var counts []int64
		for number := 1; number <= 2; number++ {
			counts = append(counts, points.One(t, "owner.resource.count "+tc.key+"="+fmt.Sprintf(tc.standIn, number)).Int)
		}
		slices.Sort(counts)
		if !slices.Equal(counts, []int64{2, 1 + 4}) {
			t.Errorf("%s: the jobs hold %v", tc.key, counts)
		}
		process, err := host.ProcessByID.Ask(host.NewHost(replay, 0), 10)
		if err != nil || strings.Contains(process.Cgroups, "secret") {
			t.Errorf("recorded: %+v, %v", process, err)
		}
	}
}

func TestJobThatCannotBeNamedIsReportedOnce(t *testing.T) {
	cases := []struct{ cgroup, subject, remedy string }{
		{"/system.slice/slurmstepd.scope/new-%d/step_0", "Slurm jobs", "proctrack/cgroup"},
		{"/pbs_jobs.service/jobs/new-%d", "PBS jobs", "pbs_cgroups"},
		{"/lsf/cluster/job.%d.800.999", "LSF jobs", "only jobs of Slurm and PBS"},
		{"/htcondor/condor_execute_slot%d", "HTCondor jobs", "only jobs of Slurm and PBS"},
	}
	for _, tc := range cases {
		live := hostWithHolders(fmt.Sprintf(tc.cgroup, 1), fmt.Sprintf(tc.cgroup, 2))
		for _, k := range []host.Kernel{live, redactedReplay(t, live)} {
			c := testkit.NewCollector(t, k, withOwners)
			for range 2 {
				c.Want("owner.resource.count -> 3", "reader.errors -> none")
			}
			c.Log.Want(t, tc.subject)
			wantOwnerFinding(t, k, doctor.Note, tc.subject, tc.remedy)
		}
	}
}
