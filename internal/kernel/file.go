package kernel

import (
	"errors"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Backoff spaces out attempts at something that keeps failing: each one can cost a firmware command and a line in the kernel's log.
type Backoff struct {
	failures int
	worked   bool
	until    time.Time
	last     fault.Error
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
		return &b.last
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
		b.last = *err
		b.last.BackedOff = true
	}
	return err
}

// File is a small file that is read again and again. It is not safe for concurrent use.
type File struct {
	host    *Host
	path    string
	kept    descriptor
	isKept  bool
	backoff Backoff
	buffer  []byte
}

// File returns a File. Nothing is opened yet.
func (h *Host) File(path string) *File { return &File{host: h, path: path} }

// Parse gives the trimmed content to parse, which says whether it was as expected.
func (f *File) Parse(expected string, parse func(content []byte) bool) error {
	if err := f.backoff.Waiting(); err != nil {
		return err
	}
	content, err := f.read()
	if err != nil {
		f.Close()
		return f.backoff.Failed(fault.Wrap("/"+f.path, err))
	}
	content = text.Trim(content)
	if parse(content) {
		f.backoff.Succeeded()
		return nil
	}
	f.Close()
	if string(content) == "N/A (no PMA)" { // how older kernels say that the device has no such counter
		return f.backoff.Failed(fault.Absent("/"+f.path, "the device does not count this", ""))
	}
	return f.backoff.Failed(fault.Malformed("/"+f.path, expected, string(content)))
}

// Uint reads a decimal number.
func (f *File) Uint() (value uint64, err error) {
	err = f.Parse("a number", func(content []byte) (ok bool) {
		value, ok = text.Uint(string(content))
		return ok
	})
	return value, err
}

func (f *File) read() ([]byte, error) {
	if f.buffer == nil {
		f.buffer = make([]byte, 48)
	}
	if k, ok := f.host.kernel.(keeper); ok && !f.isKept && f.host.spare.Load() > 0 {
		if f.host.spare.Add(-1) >= 0 {
			var err error
			f.kept, err = k.keep(f.path)
			f.isKept = err == nil
		}
		if !f.isKept {
			f.host.spare.Add(1)
		}
	}
	if f.isKept {
		return f.kept.readOnce(f.buffer)
	}
	return f.host.kernel.ReadFile(f.path, f.buffer)
}

// Close gives a kept descriptor back. The File can still be read.
func (f *File) Close() {
	if f != nil && f.isKept {
		f.kept.close()
		f.isKept = false
		f.host.spare.Add(1)
	}
}
