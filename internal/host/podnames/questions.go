// Package podnames finds the names of a pod and of its container on the node itself, without the API server.
//
// They are in the names that the kubelet gives to logs. Only two directories are listed, and no log is opened.
// The kubelet's files are named from pkg/kubelet/kuberuntime in Kubernetes.
package podnames

import (
	"io/fs"
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

const (
	podsDir       = "var/log/pods"
	containersDir = "var/log/containers"
)

// Names has what is known of a container. The other fields are empty.
type Names struct {
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
}

// These are questions and not plain listings, so that a recording has only the pods that hold a device.
var (
	byPodUID      = declare("pod_names", redact.PodUID, podsDir, matchPodDirectory)
	byContainerID = declare("container_names", redact.ContainerID, containersDir, matchContainerLink)
)

// matcher returns the names in a directory's entry, if that is the entry of the given pod or container.
type matcher func(entry, id string) (names Names, matches bool)

// lister is the running kernel or a copy of its files.
type lister interface {
	List(path string) ([]host.Entry, error)
}

func declare(section string, redactID redact.Filter, dir string, match matcher) *host.Question[string, Names] {
	search := func(files lister, id string) (Names, error) {
		entries, err := files.List(dir)
		if err != nil {
			return Names{}, err
		}
		for _, entry := range entries {
			if names, matches := match(entry.Name, id); matches {
				return names, nil
			}
		}
		return Names{}, fs.ErrNotExist
	}
	return host.Declare(host.Declaration[string, Names]{
		Live:         func(live *host.Live, id string, _ Names) (Names, error) { return search(live, id) },
		Tree:         func(tree host.Tree, id string) (Names, error) { return search(tree, id) },
		Section:      section,
		Key:          host.NameKey[string],
		RedactKey:    redactID,
		RedactAnswer: redactNames,
	})
}

func redactNames(standIns *redact.Names, _ string, names Names) Names {
	return Names{
		Namespace: standIns.StandIn("namespace%d", names.Namespace),
		Pod:       standIns.StandIn("pod%d", names.Pod),
		Container: standIns.StandIn("container%d", names.Container),
	}
}

// matchPodDirectory takes NAMESPACE_POD_UID (BuildPodLogsDirectory in helpers.go). Kubernetes allows no underscore in
// a name. For a static pod the UID is the hash of its configuration, here and in its cgroup alike.
func matchPodDirectory(entry, uid string) (Names, bool) {
	parts := strings.Split(entry, "_")
	if len(parts) != 3 || parts[2] != uid {
		return Names{}, false
	}
	return Names{Namespace: parts[0], Pod: parts[1]}, true
}

// matchContainerLink takes POD_NAMESPACE_CONTAINER-ID.log (logSymlink in legacy.go).
func matchContainerLink(entry, id string) (Names, bool) {
	const (
		// The kubelet cuts a longer name off before ".log", which costs the end of the ID, or all of it.
		maxLinkLength = 255
		// This is the least that the kubelet itself takes for an ID.
		minIDLength = 6
	)
	stem, isLog := strings.CutSuffix(entry, ".log")
	dash := strings.LastIndexByte(stem, '-')
	if !isLog || dash < 0 {
		return Names{}, false
	}
	linkID := stem[dash+1:]
	isCutID := len(entry) == maxLinkLength && len(linkID) >= minIDLength && strings.HasPrefix(id, linkID)
	if linkID != id && !isCutID {
		return Names{}, false
	}
	parts := strings.Split(stem[:dash], "_")
	if len(parts) != 3 {
		return Names{}, false
	}
	return Names{Pod: parts[0], Namespace: parts[1], Container: parts[2]}, true
}
