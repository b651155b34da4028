// Package cgroup tells from /proc/<pid>/cgroup what a process runs in.
package cgroup

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Workload has the ids that were found.
type Workload struct{ ContainerID, PodUID, SlurmJobID string }

// Parse goes by the shape of single path elements. So it serves cgroup v1 and v2, the cgroupfs and the
// systemd driver, and the "/../.." paths of a private cgroup namespace alike. The innermost id wins.
func Parse(content string) Workload {
	var w Workload
	for line := range text.Lines([]byte(content)) {
		_, path, _ := strings.Cut(line, ":/")
		for element := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == ':' }) {
			element = strings.TrimSuffix(strings.TrimSuffix(element, ".scope"), ".slice")
			if id := element[strings.LastIndexByte(element, '-')+1:]; len(id) == 64 && consistsOf(id, hex) && !strings.Contains(element, "conmon") {
				w.ContainerID = id
			}
			if at := strings.LastIndex(element, "pod"); at >= 0 {
				// A static pod's UID is a hash without dashes; systemd turns dashes into underscores.
				if uid := strings.ReplaceAll(element[at+len("pod"):], "_", "-"); (len(uid) == 36 || len(uid) == 32) && consistsOf(uid, hex+"-") {
					w.PodUID = uid
				}
			}
			// Under cgroup v2 a private namespace can hide the word slurm, but not the step below the job.
			if job, ok := strings.CutPrefix(element, "job_"); ok && consistsOf(job, digits) && (strings.Contains(path, "slurm") || strings.Contains(path, "/step_")) {
				w.SlurmJobID = job
			}
		}
	}
	return w
}

const (
	digits = "0123456789"
	hex    = digits + "abcdef"
)

func consistsOf(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }
