// Package readers opens a host for the packages below it, each of which reads one family of RDMA
// counters into plain Go values. None of them imports OpenTelemetry.
//
// A reader returns what it could read together with the joined errors of what it could not. Values
// are the kernel's own: not scaled, and free to wrap or be cleared. A read of a device can block for as long
// as its firmware does; package instrument adds deadlines and keeps counters from falling.
package readers

import (
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/root"
)

// The kinds of error, for [errors.Is]. A driver's failure is of none of them.
var (
	// ErrAbsent means that the host does not have the thing: no such module, device or counter.
	ErrAbsent = fault.ErrAbsent
	// ErrForbidden means that the process lacks a privilege.
	ErrForbidden = fault.ErrForbidden
	// ErrMalformed means that an answer could not be understood.
	ErrMalformed = fault.ErrMalformed
)

// Host is what readers read. It is safe for concurrent use.
type Host struct{ handle }

type handle = host.Handle

// Open opens a directory that holds sys/ and proc/, or the first moment of a file made by
// "otelrdma record". "" and "/" are the running host.
//
// If the directory's sys/ is a real sysfs, as in a container with the host mounted, sockets are used
// too and proc/1/ stands for proc/self/. If it is a plain tree, nothing of the running host is mixed in.
func Open(path string) (*Host, error) {
	k, err := root.Open(path)
	if err != nil {
		return nil, err
	}
	return host.Bind(new(Host), host.NewHost(k, host.DefaultMaxOpenFiles)), nil
}

// Close detaches the eBPF programs that readers have loaded.
func (h *Host) Close() error { return host.Of(h).Kernel().Close() }
