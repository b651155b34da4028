// Package readers opens a host for the packages below it, each of which reads one family of RDMA
// counters into plain Go values. None of them imports OpenTelemetry.
//
// A reader returns what it could read together with the joined errors of what it could not. [IsAbsent] says whether
// such an error may be ignored, and [Remedy] says what to do about it.
//
// Values are the kernel's own: they are not scaled, and they may wrap or be cleared. A read of a device can block for
// as long as its firmware does. Package instrument adds deadlines and keeps counters from falling.
package readers

import (
	"fmt"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/root"
)

// Host is what readers read: the running host, a copy of its files or a recording. It is safe for concurrent use.
type Host struct {
	handle       //nolint:unused // host.Of and host.Bind use it.
	holdsSockets atomic.Bool
}

// handle lets the packages of this module reach what is behind a Host, without an exported field or method.
type handle = host.Handle //nolint:unused // Host embeds it.

// Open opens a directory that holds sys/ and proc/, or the first moment of a file made by
// "otelrdma record". The paths "" and "/" stand for the running host.
//
// If the directory's sys/ is a real sysfs, as in a container with the host mounted, sockets are used
// too and proc/1/ stands for proc/self/. If it is a plain tree, nothing of the running host is mixed in.
func Open(path string) (*Host, error) { return OpenWith(path) }

// OpenWith is [Open] with options. A nil option is ignored.
func OpenWith(path string, options ...Option) (*Host, error) {
	chosen := settings{maxOpenFiles: host.DefaultMaxOpenFiles}
	for _, option := range options {
		if option != nil {
			option.apply(&chosen)
		}
	}
	if chosen.maxOpenFiles < 0 {
		return nil, fmt.Errorf("max open files must be 0 or more, not %d", chosen.maxOpenFiles)
	}
	kernel, err := root.Open(path)
	if err != nil {
		return nil, err
	}
	h := host.Bind(new(Host), host.NewHost(kernel, chosen.maxOpenFiles))
	if chosen.keepSockets {
		kernel.Hold()
		h.holdsSockets.Store(true)
	}
	return h, nil
}

// Close detaches the eBPF programs that readers have loaded, and closes the sockets that [WithKeptSockets] has kept.
// The files that a port keeps open are closed by that port's Close.
func (h *Host) Close() error {
	kernel := host.Of(h).Kernel()
	if h.holdsSockets.Swap(false) {
		kernel.Release()
	}
	return kernel.Close()
}
