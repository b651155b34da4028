package host

import (
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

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
