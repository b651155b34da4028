package cgroup

import (
	"strconv"
	"strings"
)

// BatchSystem is a job scheduler.
type BatchSystem string

// The batch systems whose cgroups are recognised. Jobs are named for the first two.
const (
	Slurm    BatchSystem = "Slurm"
	PBS      BatchSystem = "PBS" // OpenPBS, PBS Professional and Torque
	LSF      BatchSystem = "LSF"
	HTCondor BatchSystem = "HTCondor"
)

// place is one element of a cgroup's path, with its neighbors. Those that do not exist are empty.
type place struct {
	grandparent, parent, name, child string
}

func placeOf(elements []string, index int) place {
	at := func(i int) string {
		if i < 0 || i >= len(elements) {
			return ""
		}
		return elements[i]
	}
	return place{grandparent: at(index - 2), parent: at(index - 1), name: at(index), child: at(index + 1)}
}

// slurmJob returns the job that p is the directory of, or "". The layouts are:
//
//	/slurm[_<node>]/uid_<uid>/job_<id>/step_<step>                 cgroup v1
//	/system.slice/[<node>_]slurmstepd.scope/job_<id>/step_<step>   cgroup v2
//	/system.slice/[<node>_]slurmstepd.scope/<SLUID>/step_<step>    cgroup v2 since Slurm 26.05, unless CgroupJobIdPaths=yes
//
// A SLUID is made of the cluster's number and the time, so the numeric id cannot be worked out from it. It names the
// job as it is, and Slurm's commands take it in the id's place.
func (p place) slurmJob(path string) string {
	// A private cgroup namespace can hide the word slurm, but not the step below the job.
	if !strings.Contains(path, "slurm") && !strings.Contains(path, "/step_") {
		return ""
	}
	if id, ok := strings.CutPrefix(p.name, "job_"); ok && consistsOf(id, digits) {
		return id
	}
	if IsSLUID(p.name) && (strings.HasSuffix(p.parent, "slurmstepd.scope") || strings.HasPrefix(p.child, "step_")) {
		return p.name
	}
	return ""
}

// IsSLUID reports whether a name is spelt as Slurm's src/common/sluid.c does: an "s" and 13 digits of Crockford's base 32.
func IsSLUID(name string) bool {
	const (
		base32 = digits + "ABCDEFGHJKMNPQRSTVWXYZ"
		length = 13
	)
	number, ok := strings.CutPrefix(name, "s")
	return ok && len(number) == length && consistsOf(number, base32)
}

// pbsJob returns the job that p is the directory of, or "". The layouts are:
//
//	/<prefix>.service/jobid/<id>                   cgroup v1, by OpenPBS's src/hooks/cgroups/pbs_cgroups.PY
//	/<prefix>.service/jobs/<id>                    cgroup v2, by PBS Professional
//	/<prefix>.slice/<prefix>-<escaped id>.slice    older hooks, under systemd
//	/<prefix>/<id>                                 older hooks without systemd, and Torque, whose prefix is "torque"
//
// The prefix is a setting, which is "pbs_jobs" or "pbspro" by default. Only the first layout is distinct enough to be
// taken under any prefix.
func (p place) pbsJob() string {
	var id string
	prefix, isSlice := strings.CutSuffix(p.parent, ".slice")
	switch {
	case p.parent == "jobid" && strings.HasSuffix(p.grandparent, ".service"):
		id = p.name
	case p.parent == "jobs" && isPBSDirectory(p.grandparent):
		id = p.name
	case isSlice && isPBSDirectory(p.parent):
		id = unescapeUnit(strings.TrimSuffix(strings.TrimPrefix(p.name, prefix+"-"), ".slice"))
	case isPBSDirectory(p.parent):
		id = p.name
	}
	if !isPBSJobID(id) {
		return ""
	}
	return id
}

// isPBSDirectory reports whether a directory is that of PBS's jobs or of its daemon.
func isPBSDirectory(name string) bool {
	switch strings.TrimSuffix(strings.TrimSuffix(name, ".service"), ".slice") {
	case "pbs", "pbs_jobs", "pbs_mom", "pbspro", "torque":
		return true
	}
	return false
}

// isPBSJobID takes a sequence number, with an index if it is part of an array, and what follows a dot: 4711[3].head.
// That is the server's name under cgroup v1, and another number under v2. It is kept, since it distinguishes jobs.
func isPBSJobID(id string) bool {
	const hostName = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"
	job, suffix, hasSuffix := strings.Cut(id, ".")
	if hasSuffix && !consistsOf(suffix, hostName) {
		return false
	}
	sequence, rest, inArray := strings.Cut(job, "[")
	index, closed := strings.CutSuffix(rest, "]")
	return consistsOf(sequence, digits) && (!inArray || closed && consistsOf(index, digits))
}

// unescapeUnit undoes systemd's escaping of a unit's name, in which "\x5b" stands for "[". It returns "" for a bad escape.
func unescapeUnit(name string) string {
	plain, err := strconv.Unquote(`"` + name + `"`)
	if err != nil {
		return ""
	}
	return plain
}

// batchSystem returns the batch system that p belongs to, or "". That includes the cgroup of its daemon, which is
// where jobs stay if they are given none of their own.
func (p place) batchSystem() BatchSystem {
	isTop := p.parent == "" || p.parent == ".."
	switch {
	case p.name == "slurmd.service" || strings.HasSuffix(p.name, "slurmstepd.scope"):
		return Slurm
	case isTop && (p.name == "slurm" || strings.HasPrefix(p.name, "slurm_")) && strings.HasPrefix(p.child, "uid_"):
		return Slurm
	case isPBSDirectory(p.name) && (isTop || p.parent == "system.slice"):
		return PBS
	case p.name == "jobid" && strings.HasSuffix(p.parent, ".service"):
		return PBS
	case isTop && p.name == "lsf":
		return LSF
	case p.name == "htcondor" && (isTop || p.parent == "system.slice"):
		return HTCondor
	}
	return ""
}
