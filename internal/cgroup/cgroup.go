// Package cgroup finds the container, the pod and the batch job of a process in /proc/<pid>/cgroup.
// Documentation/admin-guide/cgroup-v2.rst and cgroups(7) describe that file.
package cgroup

import (
	"cmp"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Workload has the ids that were found.
type Workload struct {
	ContainerID string
	PodUID      string
	SlurmJobID  string // a number or a SLUID
	PBSJobID    string
	// UnnamedJob is the batch system that the process runs under, if no job's id was found.
	UnnamedJob BatchSystem
}

// Parse looks at single path elements and their neighbors, and not at whole paths. That way it works for cgroup v1
// and v2, for the cgroupfs and the systemd driver, and for the "/../.." paths of a private cgroup namespace.
// If there are several ids of one kind, it takes the innermost.
func Parse(content string) Workload {
	var w Workload
	var system BatchSystem
	for line := range text.Lines([]byte(content)) {
		_, path, _ := strings.Cut(line, ":/")
		elements := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == ':' })
		for i, element := range elements {
			unit := strings.TrimSuffix(strings.TrimSuffix(element, ".scope"), ".slice")
			w.ContainerID = cmp.Or(containerID(unit), w.ContainerID)
			w.PodUID = cmp.Or(podUID(unit), w.PodUID)
			place := placeOf(elements, i)
			w.SlurmJobID = cmp.Or(place.slurmJob(path), w.SlurmJobID)
			w.PBSJobID = cmp.Or(place.pbsJob(), w.PBSJobID)
			system = cmp.Or(place.batchSystem(), system)
		}
	}
	// Under cgroup v1 only some hierarchies have the job, and the others show the daemon that started it.
	if w.SlurmJobID == "" && w.PBSJobID == "" {
		w.UnnamedJob = system
	}
	return w
}

// containerID takes 64 hexadecimal digits, alone or after a runtime's prefix such as "docker-". The cgroup of conmon
// has the id too, but holds the container's monitor and not the container.
func containerID(unit string) string {
	id := unit[strings.LastIndexByte(unit, '-')+1:]
	if len(id) != 64 || !consistsOf(id, hex) || strings.Contains(unit, "conmon") {
		return ""
	}
	return id
}

// podUID takes what follows "pod" in a name that the kubelet has made.
func podUID(unit string) string {
	at := strings.LastIndex(unit, "pod")
	if at < 0 {
		return ""
	}
	// A static pod's UID is a hash without dashes; systemd turns dashes into underscores.
	uid := strings.ReplaceAll(unit[at+len("pod"):], "_", "-")
	if len(uid) != 36 && len(uid) != 32 || !consistsOf(uid, hex+"-") {
		return ""
	}
	return uid
}

const (
	digits = "0123456789"
	hex    = digits + "abcdef"
)

func consistsOf(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }
