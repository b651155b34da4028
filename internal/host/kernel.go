// Package host is the seam between the readers and what they read: a live host, a tree of files or a recording.
package host

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// Kernel is everything that a reader can ask. All of it is safe for concurrent use.
// Errors do not name their subject; callers add it.
type Kernel interface {
	Files
	Netlink
	Probes

	// Hold lets calls share sockets until Release. Without it each call closes what it opened.
	Hold()
	Release()
	Close() error
}

// Files are named from the root, with slashes: "sys/class/infiniband".
type Files interface {
	// ReadFile returns the content, in buffer if it fits.
	ReadFile(path string, buffer []byte) ([]byte, error)
	// List returns a directory's entries in name order.
	List(path string) ([]Entry, error)
	// Identify returns what Entry.ID would be, without opening anything.
	Identify(path string) (uint64, error)
	// LinkName returns the last element of a symbolic link's target.
	LinkName(path string) (string, error)
}

// Netlink is RDMA netlink; see package nldev.
type Netlink interface {
	Devices() ([]nldev.Device, error)
	PortStatus(port nldev.Port, last nldev.Status) (nldev.Status, error)
	PortCounters(port nldev.Port, into []nldev.Counter) ([]nldev.Counter, error)
	OptionalCounters(port nldev.Port) ([]nldev.Counter, error)
	Resources(device uint32, into []nldev.Counter) ([]nldev.Counter, error)
	Ownership(device uint32) (nldev.Ownership, error)
	CounterSets(device uint32) (nldev.Ownership, error)
}

// Probes are the remaining ways to ask a running kernel.
type Probes interface {
	RDSTable(option int, buffer []byte) (Rows, error)
	RDSPerCPU() ([]bpf.Row, error)
	NFSServerTrace() ([]bpf.Row, error)
	Ethtool(netdev string, last []nldev.Counter) ([]nldev.Counter, error)
	Process(pid uint32) (Process, error)
	// Namespaces lists the network namespaces in use, but for the one that the files show.
	Namespaces() ([]Namespace, error)
	// Enter gives the view from another network namespace. It holds nothing open.
	Enter(Namespace) Kernel
}

// Entry is a name in a directory.
type Entry struct {
	Name string `json:"name"`
	ID   uint64 `json:"id"` // survives a rename; differs once the entry has been removed and made again
}

// Names returns the names of the entries.
func Names(entries []Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// Rows is a table of equally long binary rows.
type Rows struct {
	Size int    `json:"size"`
	Data []byte `json:"data"`
}

// Process is the content of a process's comm and cgroup files.
type Process struct {
	Name    string `json:"name"`
	Cgroups string `json:"cgroups"`
}

// Namespace is a network namespace and one of its processes.
type Namespace struct {
	ID  uint64 `json:"id"`
	PID uint32 `json:"pid"`
}

// Limits, far above those of real hosts.
const (
	MaxFileSize = 64 << 20
	MaxEntries  = 16384
)

var (
	errTooLarge = fmt.Errorf("%w: larger than the limit of %d MiB", fault.ErrMalformed, MaxFileSize>>20)
	errTooMany  = fmt.Errorf("%w: more than the limit of %d entries", fault.ErrMalformed, MaxEntries)
)

// Player is a Kernel that shows a series of moments.
type Player interface {
	// Advance goes to the next moment, which the first time is the first. It reports whether it has started over.
	Advance() (rewound bool)
}

// Wrapper is a Kernel that passes every question on.
type Wrapper interface{ Unwrap() Kernel }
