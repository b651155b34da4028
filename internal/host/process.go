package host

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Process is the content of a process's comm and cgroup files.
type Process struct {
	Name    string `json:"name"`
	Cgroups string `json:"cgroups"`
}

// ProcessByID describes the process that a thread belongs to. It is a question and not a pair of files because netlink
// gives the ids of our own PID namespace, so they must be looked up in our own /proc, whatever the root is.
var ProcessByID = Declare(Declaration[uint32, Process]{
	Live:         readProcess,
	Section:      "processes",
	Key:          NumberKey[uint32],
	RedactKey:    redact.Number,
	RedactAnswer: redactProcess,
})

// batchSystemCgroups has for each batch system a cgroup that shows the system but names no job.
var batchSystemCgroups = map[cgroup.BatchSystem]string{
	cgroup.Slurm:    "/system.slice/slurmd.service",
	cgroup.PBS:      "/system.slice/pbs.service",
	cgroup.LSF:      "/lsf",
	cgroup.HTCondor: "/htcondor",
}

// redactProcess makes up a cgroup from what was understood of the real one, so that nothing else of it can remain.
func redactProcess(names *redact.Names, _ string, process Process) Process {
	workload := cgroup.Parse(process.Cgroups)
	slurmJob := "/slurm/job_%d"
	if cgroup.IsSLUID(workload.SlurmJobID) {
		slurmJob = "/slurmstepd.scope/s%013d"
	}
	path := batchSystemCgroups[workload.UnnamedJob] +
		names.StandIn(slurmJob, workload.SlurmJobID) +
		names.StandIn("/pbs_jobs.service/jobid/%d.server", workload.PBSJobID)
	if workload.PodUID != "" {
		path += "/pod" + redact.PodUID(names, workload.PodUID)
	}
	if workload.ContainerID != "" {
		path += "/" + redact.ContainerID(names, workload.ContainerID)
	}
	return Process{Name: names.StandIn("process%d", process.Name), Cgroups: "0::" + path + "/\n"}
}

// Namespace is a network namespace and one of its processes.
type Namespace struct {
	ID  uint64 `json:"id"`
	PID uint32 `json:"pid"`
}

var errHiddenProcesses = fmt.Errorf("%w: /proc does not show the host's processes", fault.ErrForbidden)

// OtherNamespaces lists the network namespaces that have a process, except for the one that the host's files show.
var OtherNamespaces = Declare(Declaration[All, []Namespace]{
	Live:      listNamespaces,
	Section:   "namespaces",
	Key:       All.Key,
	RedactKey: redact.Keep,
	RedactAnswer: func(_ *redact.Names, _ string, namespaces []Namespace) []Namespace {
		return redact.Each(namespaces, func(n Namespace) Namespace { return Namespace{ID: n.ID, PID: n.PID} })
	},
	HarmlessErrors: []error{errHiddenProcesses},
})
