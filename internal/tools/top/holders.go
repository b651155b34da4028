package top

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// holderKind says what a holder is. Its value is the word that goes before the holder's name.
type holderKind string

const (
	slurmJob  holderKind = "slurm"
	pbsJob    holderKind = "pbs"
	pod       holderKind = "pod"
	container holderKind = "container"
	namespace holderKind = "netns"
	process   holderKind = "process"
	kernel    holderKind = "kernel"
)

// holderKinds has the kinds in the order in which they are shown.
var holderKinds = []holderKind{slurmJob, pbsJob, pod, container, namespace, process, kernel}

// holderID names a job or a pod or, for what runs in neither, the next best thing.
type holderID struct {
	kind holderKind
	id   string
}

// holderOf prefers the job to the pod, since a batch system can itself run in a pod.
func holderOf(s *rates.Series) holderID {
	name := s.Attribute(semconv.ProcessNameKey)
	candidates := []holderID{
		{slurmJob, s.Attribute(semconv.SlurmJobKey)},
		{pbsJob, s.Attribute(semconv.PBSJobKey)},
		{pod, s.Attribute(semconv.PodUIDKey)},
		{container, s.Attribute(semconv.ContainerIDKey)},
		{namespace, s.Attribute(semconv.NamespaceKey)},
	}
	for _, candidate := range candidates {
		if candidate.id != "" {
			return candidate
		}
	}
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		return holderID{kind: kernel}
	}
	return holderID{process, name}
}

// hiddenProcesses holds what belongs to processes that cannot be seen.
var hiddenProcesses = holderID{kind: process}

// upkeepModules have queue pairs on every device, for management datagrams and for registering memory. They carry
// no traffic to speak of, so a device is not shared because of them.
var upkeepModules = []string{"[ib_core]", "[mlx5_ib]"}

// holder has the series that say what a holder has.
type holder struct {
	holderID
	rates.List
}

// holdersOf returns the holders. Those with queue pairs in error come first.
func holdersOf(table *rates.Table) []holder {
	series := slices.Concat(table.Named(semconv.OwnerResourceCount), table.Named(semconv.OwnerQueuePairs), table.Named(semconv.OwnerMemoryUsage))
	series = slices.DeleteFunc(series, func(s *rates.Series) bool {
		return slices.Contains(upkeepModules, s.Attribute(semconv.ProcessNameKey))
	})
	// A pod has a device that was moved into it, even if the kernel lists no object of the pod's.
	for _, s := range table.Named(semconv.DeviceInfo) {
		if holderOf(s) != hiddenProcesses {
			series = append(series, s)
		}
	}
	byID := map[holderID]rates.List{}
	for _, s := range series {
		byID[holderOf(s)] = append(byID[holderOf(s)], s)
	}

	var holders []holder
	for id, list := range byID {
		holders = append(holders, holder{id, list})
	}
	slices.SortFunc(holders, func(a, b holder) int {
		return cmp.Or(
			cmp.Compare(min(queuePairsInError(b.List).Value, 1), min(queuePairsInError(a.List).Value, 1)),
			slices.Index(holderKinds, a.kind)-slices.Index(holderKinds, b.kind),
			cmp.Compare(a.name(), b.name()),
			cmp.Compare(a.id, b.id))
	})
	return holders
}

// name returns a name such as "slurm 4711" or "pod training/worker-0".
func (h holder) name() string {
	const shortContainerID = 12 // as Docker and crictl print it
	id := h.id
	switch {
	case h.holderID == hiddenProcesses:
		return "unknown processes"
	case h.kind == kernel:
		return "the kernel"
	case h.kind == container:
		id = id[:min(len(id), shortContainerID)]
	case h.kind == pod:
		for _, s := range h.List {
			if name := s.Attribute(semconv.PodNameKey); name != "" {
				id = s.Attribute(semconv.PodNamespaceKey) + "/" + name
			}
		}
	}
	return string(h.kind) + " " + id
}

// title adds the programs that run in a job or a pod, or the kernel's modules, to its name, each after its container's name if that is known.
func (h holder) title() string {
	programs := map[string]bool{}
	for _, s := range h.List {
		program := s.Attribute(semconv.ProcessNameKey)
		if program == "" || program == h.id {
			continue
		}
		if h.kind == kernel {
			program = strings.Trim(program, "[]")
		}
		if container := s.Attribute(semconv.ContainerNameKey); container != "" {
			program = container + ":" + program
		}
		programs[program] = true
	}
	if len(programs) == 0 {
		return h.name()
	}
	return h.name() + " (" + strings.Join(slices.Sorted(maps.Keys(programs)), ", ") + ")"
}

func (h holder) devices() []string {
	var names []string
	for _, s := range h.Distinct(semconv.DeviceNameKey) {
		names = append(names, s.Attribute(semconv.DeviceNameKey))
	}
	slices.SortFunc(names, compareNames)
	return names
}

func queuePairs(held rates.List) rates.Number {
	return held.Named(semconv.OwnerResourceCount).Where(semconv.ResourceTypeKey, "qp").Total()
}

// queuePairsInError is 0 if other states are known, because a state that no queue pair is in has no series.
func queuePairsInError(held rates.List) rates.Number {
	byState := held.Named(semconv.OwnerQueuePairs)
	if len(byState) == 0 {
		return rates.Number{}
	}
	return rates.Known(byState.Where(semconv.QPStateKey, "err").Total().Value)
}
