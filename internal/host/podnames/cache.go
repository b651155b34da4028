package podnames

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

const (
	// A name that is missing is looked for again after firstRetry, and then after twice as long each time.
	firstRetry   = time.Second
	longestRetry = 5 * time.Minute
	// forgetAfter is how long a container is remembered when nobody asks for it.
	forgetAfter = time.Hour
)

// Cache remembers names, so that nothing is listed for a known container, and so that it keeps its names if its logs
// are removed while it runs. The zero value is ready to use, and is safe for concurrent use.
type Cache struct {
	// mu is never held during a search, so a disk that hangs holds up only those who ask for a new container.
	mu      sync.Mutex
	entries map[ids]*entry
}

type ids struct{ podUID, containerID string }

type entry struct {
	// lastAsked is guarded by the cache's lock, and the rest by mu.
	lastAsked time.Time

	mu    sync.Mutex
	names Names
	// err says why the last search failed, unless there was merely nothing to find.
	err error

	retryAt   time.Time
	retryWait time.Duration
}

// Lookup returns what the node can tell of a container, or of its pod alone if containerID is empty.
// To find nothing is no error. A directory that cannot be listed is one, and comes with the names that the other gave.
func (c *Cache) Lookup(h *host.Host, podUID, containerID string) (Names, error) {
	if podUID == "" {
		return Names{}, nil
	}
	now := time.Now()
	key := ids{podUID: podUID, containerID: containerID}
	e := c.entryFor(key, now)
	e.mu.Lock()
	defer e.mu.Unlock()

	isComplete := e.names.Pod != "" && (e.names.Container != "" || containerID == "")
	// The next moment of a recording may have been taken much later, however fast it is played.
	if !isComplete && (h.IsRecording() || !now.Before(e.retryAt)) {
		e.search(h, key)
		e.retryWait = min(max(2*e.retryWait, firstRetry), longestRetry)
		e.retryAt = now.Add(e.retryWait)
	}
	return e.names, e.err
}

func (c *Cache) entryFor(key ids, now time.Time) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		e = c.add(key, now)
	}
	e.lastAsked = now
	return e
}

// add is the only way in which the cache grows, so it also drops what is no longer asked for.
func (c *Cache) add(key ids, now time.Time) *entry {
	if c.entries == nil {
		c.entries = map[ids]*entry{}
	}
	maps.DeleteFunc(c.entries, func(_ ids, e *entry) bool { return now.Sub(e.lastAsked) > forgetAfter })
	e := new(entry)
	c.entries[key] = e
	return e
}

// search tries the container's link first, which has all three names. The kubelet makes that only after it has started
// the container (startContainer in kuberuntime_container.go). The pod's directory is there before any of its processes
// (createPodSandbox in kuberuntime_sandbox.go).
func (e *entry) search(h *host.Host, key ids) {
	e.err = nil
	if key.containerID != "" {
		names, err := byContainerID.Ask(h, key.containerID)
		if err == nil {
			e.names = names
			return
		}
		e.err = listingFailure(containersDir, err)
	}
	if e.names.Pod != "" {
		return
	}
	names, err := byPodUID.Ask(h, key.podUID)
	if err == nil {
		e.names = names
	} else if e.err == nil {
		e.err = listingFailure(podsDir, err)
	}
}

// listingFailure has one subject for both directories and all pods, so that the log says it once.
func listingFailure(dir string, err error) error {
	if fault.IsAbsent(err) {
		return nil
	}
	failure := fault.Wrap("names of pods", fmt.Errorf("/%s: %w", dir, err))
	if errors.Is(failure, fault.ErrForbidden) {
		return failure.WithRemedy("run as root, or let this user list /" + containersDir + " and /" + podsDir + "; the owners keep their UIDs and IDs meanwhile")
	}
	return failure
}
