package host

import (
	"strings"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// DefaultMaxOpenFiles is the default budget of kept descriptors.
const DefaultMaxOpenFiles = 512

// Host is a Kernel with a budget of descriptors. Its fields are unexported so that readers.Host is opaque.
type Host struct {
	kernel  Kernel
	spare   atomic.Int64
	failing failingFiles
}

// NewHost keeps at most maxOpenFiles descriptors, and never more than a quarter of the process's limit.
func NewHost(k Kernel, maxOpenFiles int) *Host {
	h := &Host{kernel: k}
	h.spare.Store(min(int64(maxOpenFiles), descriptorLimit()/4))
	return h
}

// Kernel returns what the host reads.
func (h *Host) Kernel() Kernel { return h.kernel }

// keeper is a Kernel whose files regenerate their content when read again.
type keeper interface {
	keep(path string) (descriptor, error)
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

// RunsCurrentKernel reports whether Linux 6 or later is read live, and gives its release. That cannot
// change while we run, and so rules out what only older kernels have.
func (h *Host) RunsCurrentKernel() (release string, current bool) {
	if _, direct := h.kernel.(keeper); !direct {
		return "", false
	}
	release = runningRelease()
	major, _, _ := strings.Cut(release, ".")
	number, _ := text.Uint(major)
	return release, number >= 6
}

// Read returns a file's content. One that keeps failing backs off, as a File that has worked does.
func (h *Host) Read(path string, buffer []byte) ([]byte, error) {
	if err := h.failing.waiting(path); err != nil {
		return nil, err
	}
	content, err := h.kernel.ReadFile(path, buffer)
	if err = h.failing.note(path, err); err != nil {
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

// PossibleCPUs lists the CPUs that have a column in the kernel's per-CPU tables.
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
