package host

import (
	"errors"
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Backoff spaces out attempts at something that keeps failing: each one can cost a firmware command and a line in the kernel's log.
type Backoff struct {
	failures int
	worked   bool
	until    time.Time
	last     *fault.Error
}

const (
	freeFailures = 2
	firstPause   = 15 * time.Second
	longestPause = 4 * time.Minute // less than a counter is held for
	neverWorked  = time.Hour
)

// Waiting returns the last failure while the next attempt is not due, and otherwise nil.
func (b *Backoff) Waiting() error {
	if b.failures > freeFailures && time.Now().Before(b.until) {
		return b.last
	}
	return nil
}

// Succeeded ends the back-off.
func (b *Backoff) Succeeded() { b.failures, b.worked = 0, true }

// Failed notes a failure and returns it.
func (b *Backoff) Failed(err *fault.Error) error {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return err // our trouble, not the file's
	}
	b.failures++
	if b.failures > freeFailures {
		limit := neverWorked
		if b.worked {
			limit = longestPause
		}
		b.until = time.Now().Add(min(firstPause<<min(b.failures-freeFailures-1, 10), limit))
		b.last = new(*err)
		b.last.BackedOff = true
	}
	return err
}

// failingFiles has a Backoff for each file that is read by name and is failing now.
type failingFiles struct {
	mu     sync.Mutex
	byPath map[string]*Backoff
}

func (f *failingFiles) waiting(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b := f.byPath[path]; b != nil {
		return b.Waiting()
	}
	return nil
}

// note returns err with its subject.
func (f *failingFiles) note(path string, err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		delete(f.byPath, path)
		return nil
	}
	failure := fault.Wrap("/"+path, err)
	if fault.IsAbsent(failure) {
		delete(f.byPath, path)
		return failure
	}
	if f.byPath[path] == nil {
		if f.byPath == nil {
			f.byPath = map[string]*Backoff{}
		}
		maps.DeleteFunc(f.byPath, func(_ string, b *Backoff) bool { return time.Since(b.until) > neverWorked }) // nobody asks for those any more
		f.byPath[path] = &Backoff{worked: true, until: time.Now()}
	}
	return f.byPath[path].Failed(failure)
}
