package host

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/text"
)

// DefaultMaxOpenFiles is how many files a Host keeps open between reads, unless it is told otherwise.
const DefaultMaxOpenFiles = 512

// Host is what a reader holds. To a Kernel it adds files that stay open, a back-off for files that keep failing, and
// errors that name their file. It is safe for concurrent use.
type Host struct {
	kernel  Kernel
	spare   atomic.Int64 // how many more files may be kept open
	failing failingFiles
}

// NewHost returns a Host that keeps at most maxOpenFiles files open, and never more than a quarter of the process's limit.
func NewHost(k Kernel, maxOpenFiles int) *Host {
	h := &Host{kernel: k}
	h.spare.Store(min(int64(maxOpenFiles), descriptorLimit()/4))
	return h
}

// Kernel returns what the host reads.
func (h *Host) Kernel() Kernel { return h.kernel }

// keeper is a Kernel whose files give their current content each time they are read, and so can be kept open.
type keeper interface {
	keep(path string) (Descriptor, error)
}

// IsLive reports whether a running kernel is read. Only there does a device's layout stay as it was first seen.
func (h *Host) IsLive() bool {
	k := h.kernel
	if wrapper, ok := k.(Wrapper); ok {
		k = wrapper.Unwrap()
	}
	_, live := k.(keeper)
	return live
}

// IsRecording reports whether a recording is played.
func (h *Host) IsRecording() bool {
	_, isRecording := h.kernel.(Player)
	return isRecording
}

// IsDue reports whether something that is read only once in an interval is to be read now. A zero lastRead stands for
// never. It is always true for a recording or a copy of sysfs: reading those costs the firmware nothing, and the next
// moment of a recording may have been taken much later.
func (h *Host) IsDue(lastRead, now time.Time, interval time.Duration) bool {
	return lastRead.IsZero() || now.Sub(lastRead) >= interval || !h.IsLive()
}

// RunsCurrentKernel reports whether Linux 6 or later is read live, and returns its release. The kernel cannot change
// while we run, so a caller may rule out for good what only older kernels have. It is false while a recording is
// made, so that the recording holds the reads that its replay will make.
func (h *Host) RunsCurrentKernel() (release string, current bool) {
	if _, direct := h.kernel.(keeper); !direct {
		return "", false
	}
	release = runningRelease()
	major, _, _ := strings.Cut(release, ".")
	number, _ := text.Uint(major)
	return release, number >= 6
}

// Read returns a file's content, in buffer if it fits. A file that keeps failing is tried less and less often.
func (h *Host) Read(path string, buffer []byte) ([]byte, error) {
	if err := h.failing.waiting(path); err != nil {
		return nil, err
	}
	content, err := h.kernel.ReadFile(path, buffer)
	err = h.failing.note(path, err)
	if err != nil {
		return nil, err
	}
	return content, nil
}

// Text returns a file's trimmed content.
func (h *Host) Text(path string) (string, error) {
	content, err := h.Read(path, nil)
	return string(text.Trim(content)), err
}

// List returns a directory's entries.
func (h *Host) List(path string) ([]Entry, error) {
	entries, err := h.kernel.List(path)
	if err != nil {
		return nil, fault.Wrap("/"+path, err)
	}
	return entries, nil
}

// Exists reports whether path is there, without opening it.
func (h *Host) Exists(path string) bool {
	_, err := h.kernel.Identify(path)
	return err == nil
}

func init() {
	DeclareFiles(FileRule{Path: "sys/devices/system/cpu/possible", Content: redact.Keep})
}

// PossibleCPUs lists the CPUs that have a column in the kernel's per-CPU tables (drivers/base/cpu.c).
func (h *Host) PossibleCPUs() ([]int, error) {
	const path = "sys/devices/system/cpu/possible"
	list, err := h.Text(path)
	if err != nil {
		return nil, err
	}
	cpus, ok := text.CPUs(list)
	if !ok {
		return nil, fault.Malformed("/"+path, "a list of CPUs", list)
	}
	return cpus, nil
}
