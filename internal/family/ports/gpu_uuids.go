package ports

import (
	"slices"
	"sync"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
)

// gpuUUIDs remembers the UUIDs of NVIDIA's GPUs. To ask for one wakes the GPU and can hang, so it is done only once.
type gpuUUIDs struct {
	// lane is that of the sources that ask. One driver serves all GPUs, so there is one lane.
	lane schedule.Lane

	// mu is never held while the driver is asked.
	mu      sync.Mutex
	entries []*uuidEntry
	found   int
}

type uuidEntry struct {
	gpu topology.GPU
	// uuid is empty until the driver has given it.
	uuid       string
	retryTimer refreshTimer
}

func (e *uuidEntry) isOf(gpu topology.GPU) bool {
	return e.gpu.Address == gpu.Address && e.gpu.ID == gpu.ID
}

// track takes the result of a scan. It keeps what is known of the GPUs that are still there.
func (u *gpuUUIDs) track(gpus []topology.GPU) {
	u.mu.Lock()
	defer u.mu.Unlock()
	var entries []*uuidEntry
	for _, gpu := range gpus {
		if known := u.find(gpu); known != nil {
			entries = append(entries, known)
		} else if gpu.IsNVIDIA {
			entries = append(entries, &uuidEntry{gpu: gpu})
		}
	}
	u.entries = entries
}

// find needs the lock. It returns nil for a GPU that is not tracked.
func (u *gpuUUIDs) find(gpu topology.GPU) *uuidEntry {
	for _, entry := range u.entries {
		if entry.isOf(gpu) {
			return entry
		}
	}
	return nil
}

// of returns "" if the GPU's UUID is not known.
func (u *gpuUUIDs) of(gpu topology.GPU) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if entry := u.find(gpu); entry != nil {
		return entry.uuid
	}
	return ""
}

func (u *gpuUUIDs) lacksAny() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.entries, func(e *uuidEntry) bool { return e.uuid == "" })
}

// foundSoFar only ever rises.
func (u *gpuUUIDs) foundSoFar() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.found
}

// takeDue returns the entries for which the driver is to be asked now.
func (u *gpuUUIDs) takeDue(h *host.Host) (due []*uuidEntry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, entry := range u.entries {
		if entry.uuid == "" && entry.retryTimer.isDue(h) {
			entry.retryTimer.restart()
			due = append(due, entry)
		}
	}
	return due
}

func (u *gpuUUIDs) set(entry *uuidEntry, uuid string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	entry.uuid = uuid
	u.found++
}

// uuidReader asks for the UUIDs that are due, and has its parent report them in the same collection.
type uuidReader struct {
	*shared
	// announced is how many had been found when it last had its parent read again. Another view's reader may find some too.
	announced int
}

func (s *shared) newGPUUUIDs() *collect.Source {
	r := &uuidReader{shared: s}
	return &collect.Source{
		Key:         "UUIDs of NVIDIA's GPUs",
		Family:      s.family,
		Schedule:    schedule.Settings{Rank: schedule.Second, Lane: &s.hostGPUs.uuids.lane, Background: true},
		Dispensable: true,
		Read:        r.read,
	}
}

func (r *uuidReader) read(out *collect.Output) error {
	uuids := &r.hostGPUs.uuids
	due := uuids.takeDue(r.wholeHost())
	for _, entry := range due {
		uuid, err := entry.gpu.UUID(r.wholeHost())
		out.Fail(err)
		if err == nil {
			// Each is stored at once, since the next GPU may be the one that hangs.
			uuids.set(entry, uuid)
		}
	}

	found := uuids.foundSoFar()
	switch {
	case found != r.announced:
		r.announced = found
		out.RepeatParent()
	case len(due) == 0:
		out.Defer()
	}
	return nil
}
