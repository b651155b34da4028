package host

import (
	"errors"
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Backoff spaces out the attempts at something that keeps failing, because each one can cost a firmware command and a
// line in the kernel's log. The zero value is ready to use. It is not safe for concurrent use.
type Backoff struct {
	failures int // in a row
	// workedAt is the time of the last success, or zero if there has been none.
	workedAt time.Time
	until    time.Time
	last     *fault.Error
}

const (
	// failuresWithoutPause are tried again at once, as most failures pass by themselves.
	failuresWithoutPause = 2
	// firstPause doubles with each further failure.
	firstPause = 15 * time.Second
	// maxPause applies to what has worked before.
	maxPause = 4 * time.Minute
	// maxPauseIfNeverWorked is longer because there is no total to lose.
	maxPauseIfNeverWorked = time.Hour
	// decidingAttempt is the time after the last success that no pause may pass over. A total that cannot be read is held for
	// five minutes, and then until the next attempt has shown whether it goes on or ends.
	decidingAttempt = 5*time.Minute + time.Second
)

// Waiting returns nil if an attempt is due, and otherwise the last failure, marked as BackedOff.
func (b *Backoff) Waiting() error {
	if b.failures > failuresWithoutPause && time.Now().Before(b.until) {
		return b.last
	}
	return nil
}

// Succeeded ends the back-off.
func (b *Backoff) Succeeded() {
	b.failures = 0
	b.workedAt = time.Now()
}

// Failed notes a failure and returns it.
func (b *Backoff) Failed(err *fault.Error) error {
	// Running out of descriptors says nothing about the thing that was to be read.
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return err
	}
	b.failures++
	if b.failures > failuresWithoutPause {
		now := time.Now()
		b.until = now.Add(b.pause())
		if deciding := b.workedAt.Add(decidingAttempt); deciding.After(now) && deciding.Before(b.until) {
			b.until = deciding
		}
		b.last = new(*err)
		b.last.BackedOff = true
	}
	return err
}

func (b *Backoff) pause() time.Duration {
	const maxDoublings = 10 // This is beyond both limits, and keeps the shift from overflowing.
	pause := firstPause << min(b.failures-failuresWithoutPause-1, maxDoublings)
	if !b.workedAt.IsZero() {
		return min(pause, maxPause)
	}
	return min(pause, maxPauseIfNeverWorked)
}

// failingFiles has a Backoff for each file that is read by name and is failing now.
type failingFiles struct {
	mu      sync.Mutex
	byPath  map[string]*Backoff
	sweptAt time.Time
}

func (f *failingFiles) waiting(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b := f.byPath[path]; b != nil {
		return b.Waiting()
	}
	return nil
}

// note records the outcome of a read, and returns its error with the file's name. An absent file costs nothing to try.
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
		f.sweep()
		// Files that work are not tracked, so this one is assumed to have worked until now.
		f.byPath[path] = &Backoff{workedAt: time.Now(), until: time.Now()}
	}
	return f.byPath[path].Failed(failure)
}

// sweep forgets the files that have long been due, and so are no longer asked for, as when their device is gone.
// It goes through all of them, so it does nothing if it has run within the last minute.
func (f *failingFiles) sweep() {
	if time.Since(f.sweptAt) < time.Minute {
		return
	}
	f.sweptAt = time.Now()
	maps.DeleteFunc(f.byPath, func(_ string, b *Backoff) bool { return time.Since(b.until) > maxPauseIfNeverWorked })
}
