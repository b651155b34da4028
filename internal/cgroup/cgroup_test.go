package cgroup

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const uid, static = "11111111-2222-3333-4444-555555555555", "0123456789abcdef0123456789abcdef"
	id, escaped := strings.Repeat("ab12", 16), strings.ReplaceAll(uid, "-", "_")
	pod := Workload{ContainerID: id, PodUID: uid}
	for content, want := range map[string]Workload{
		"0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" + escaped + ".slice/cri-containerd-" + id + ".scope": pod,
		"0::/kubepods.slice/kubepods-pod" + escaped + ".slice/crio-" + id + ".scope/container":                                    pod,
		"0::/../../kubepods-besteffort-pod" + escaped + ".slice/docker-" + id + ".scope":                                          pod,
		"0::/system.slice/containerd.service/kubepods-pod" + escaped + ".slice:cri-containerd:" + id:                              pod,
		"12:pids:/kubepods/burstable/pod" + uid + "/" + id + "\n1:name=systemd:/\n0::/":                                           pod,
		"0::/kubepods/pod" + static + "/" + id:                                                                                    {ContainerID: id, PodUID: static},
		"0::/../" + id:                                                                                                            {ContainerID: id},
		"0::/machine.slice/libpod-" + id + ".scope":                                                                               {ContainerID: id},
		"0::/machine.slice/libpod-conmon-" + id + ".scope":                                                                        {},
		"7:freezer:/slurm_node1/uid_1000/job_77/step_batch":                                                                       {SlurmJobID: "77"},
		"0::/system.slice/slurmstepd.scope/job_78/step_0/user/task_0":                                                             {SlurmJobID: "78"},
		"0::/../../../job_79/step_0/user":                                                                                         {SlurmJobID: "79"},
		"0::/ci/job_80":                                                                                                           {},
		"0::/user.slice/user-1000.slice/podcast.service\n\ngarbled\n0::/\n":                                                       {},
	} {
		if got := Parse(content); got != want {
			t.Errorf("%s: %+v, want %+v", content, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0::/kubepods/pod11111111-2222-3333-4444-555555555555/" + strings.Repeat("a", 64) + "\n1:cpu:/slurm/job_1")
	f.Fuzz(func(t *testing.T, content string) {
		if w := Parse(content); strings.Trim(w.ContainerID+w.PodUID+w.SlurmJobID, hex+"-") != "" {
			t.Errorf("not ids: %+v", w)
		}
	})
}
