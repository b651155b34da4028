package testkit

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// NamePod gives a pod its directory in /var/log/pods.
func (k *Kernel) NamePod(uid, namespace, name string) {
	Answers[podnames.Names](k, "pod_names").Set(uid, Value(podnames.Names{Namespace: namespace, Pod: name}))
}

// NameContainer gives a container its link in /var/log/containers.
func (k *Kernel) NameContainer(id string, names podnames.Names) {
	Answers[podnames.Names](k, "container_names").Set(id, Value(names))
}

// addNamedPod gives the FullHost a pod with two containers that hold a device. Only the first has a link.
func (k *Kernel) addNamedPod() {
	const uid = "5ec25ec2-1111-1111-1111-111111111111"
	linked := strings.Repeat("5ec2aaaa", 8)
	unlinked := strings.Repeat("5ec2bbbb", 8)
	k.NamePod(uid, "secret-team", "secret-job")
	k.NameContainer(linked, podnames.Names{Namespace: "secret-team", Pod: "secret-job", Container: "secret-trainer"})
	k.Sockets.Processes.Set("6", Value(host.Process{Name: "secret", Cgroups: "0::/secret/pod" + uid + "/" + linked}))
	k.Sockets.Processes.Set("7", Value(host.Process{Name: "secret", Cgroups: "0::/secret/pod" + uid + "/" + unlinked}))
	k.Sockets.Ownership.Set("2", Value(nldev.Ownership{Holdings: []nldev.Holding{
		{Owner: nldev.Owner{PID: 6}, Type: "cq", Count: 1},
		{Owner: nldev.Owner{PID: 7}, Type: "cq", Count: 2},
	}}))
}
