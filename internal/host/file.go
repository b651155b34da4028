package host

import (
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// usualSize is enough for any number, state or rate.
const usualSize = 48

// File is a small file that is read again and again. It stays open between reads while the Host may keep more files
// open, and is tried less and less often if it keeps failing. It is not safe for concurrent use.
type File struct {
	host    *Host
	path    string
	kept    Descriptor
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
	if cap(content) > cap(f.buffer) {
		f.buffer = content // The next value will hardly be shorter.
	}
	content = text.Trim(content)
	if parse(content) {
		f.backoff.Succeeded()
		return nil
	}
	f.Close()
	// Older kernels give this in place of a counter that the device lacks (show_pma_counter in drivers/infiniband/core/sysfs.c).
	if string(content) == "N/A (no PMA)" {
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
		f.buffer = make([]byte, usualSize)
	}
	if !f.isKept {
		f.tryToKeep()
	}
	if f.isKept {
		return f.kept.readOnce(f.buffer)
	}
	return f.host.kernel.ReadFile(f.path, f.buffer)
}

// tryToKeep opens the file for good, if the kernel and the host's limit allow that.
// A failure needs no report here, because the ordinary read that follows meets it again.
func (f *File) tryToKeep() {
	kernel, canKeep := f.host.kernel.(keeper)
	if !canKeep || f.host.spare.Load() <= 0 {
		return
	}
	left := f.host.spare.Add(-1)
	if left >= 0 { // Another File may have taken the last place meanwhile.
		var err error
		f.kept, err = kernel.keep(f.path)
		f.isKept = err == nil
	}
	if !f.isKept {
		f.host.spare.Add(1)
	}
}

// Close closes the file if it was kept open. The File can still be read afterwards, and may be nil.
func (f *File) Close() {
	if f != nil && f.isKept {
		f.kept.close()
		f.isKept = false
		f.host.spare.Add(1)
	}
}
