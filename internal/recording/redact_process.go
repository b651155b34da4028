package recording

import (
	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/host"
)

// batchSystemCgroups has for each batch system a cgroup that tells of it and of no job.
var batchSystemCgroups = map[cgroup.BatchSystem]string{
	cgroup.Slurm:    "/system.slice/slurmd.service",
	cgroup.PBS:      "/system.slice/pbs.service",
	cgroup.LSF:      "/lsf",
	cgroup.HTCondor: "/htcondor",
}

// process makes up a cgroup from what was understood of the real one, so that nothing else of that can remain.
func (r *Redactor) process(_ string, p host.Process) host.Process {
	w := cgroup.Parse(p.Cgroups)
	slurmJob := "/slurm/job_%d"
	if cgroup.IsSLUID(w.SlurmJobID) {
		slurmJob = "/slurmstepd.scope/s%013d"
	}
	path := batchSystemCgroups[w.UnnamedJob] +
		r.rename(slurmJob, w.SlurmJobID) +
		r.rename("/pbs_jobs.service/jobid/%d.server", w.PBSJobID) +
		r.rename("/pod00000000-0000-0000-0000-%012x", w.PodUID) +
		r.rename("/%064x", w.ContainerID)
	return host.Process{Name: r.rename("process%d", p.Name), Cgroups: "0::" + path + "/\n"}
}
