// Package host stands between the readers and what they read, which is a live host, a tree of files or a recording.
//
// It offers two things: files, and a [Question] for everything else. A reader declares each of its questions once with
// [Declare], and says with [DeclareFiles] what is harmless in the files that it reads. Neither needs a change here.
package host

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Kernel is what a [Host] reads. All of its methods are safe for concurrent use.
// Their errors do not name the file or the question, so the caller has to add that.
type Kernel interface {
	Files

	// Ask answers one call of a question. Readers use [Question.Ask], which has types.
	Ask(Call) error
	// Enter returns the view from another network namespace. The view holds nothing open and need not be closed.
	Enter(Namespace) Kernel

	// Hold lets calls share their sockets until Release. Without it, each call closes what it opened.
	Hold()
	Release()
	// Close frees what outlives a collection, such as eBPF programs. It does not wait for calls that are still running.
	Close() error
}

// Files reads a host's files. A path starts at the root and has no leading slash: "sys/class/infiniband".
type Files interface {
	// ReadFile returns a file's content, in buffer if it fits.
	ReadFile(path string, buffer []byte) ([]byte, error)
	// List returns a directory's entries in the order of their names.
	List(path string) ([]Entry, error)
	// Identify returns what Entry.ID would be, without opening anything.
	Identify(path string) (uint64, error)
	// LinkName returns the last element of a symbolic link's target.
	LinkName(path string) (string, error)
}

// Player is a Kernel that shows a series of moments.
type Player interface {
	// Advance goes to the next moment; the first call goes to the first. It reports whether the series has started over.
	Advance() (rewound bool)
}

// Wrapper is a Kernel that passes everything on to another.
type Wrapper interface{ Unwrap() Kernel }

// Entry is a name in a directory.
type Entry struct {
	Name string `json:"name"`
	// ID stays the same when the entry is renamed, and changes when it is removed and made again.
	// In a tree of files, that change is certain only for a directory or a link.
	ID uint64 `json:"id"`
}

// Names returns the names of the entries.
func Names(entries []Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// Rows is an answer that consists of binary rows of equal length.
type Rows struct {
	Size int    `json:"size"` // of one row, in bytes
	Data []byte `json:"data"`
}

// These limits are far above what real hosts have. They keep a wrong root from using up the memory.
const (
	MaxFileSize = 64 << 20
	MaxEntries  = 16384
)

// The errors for an answer beyond the limits.
var (
	ErrTooLarge = fmt.Errorf("%w: larger than the limit of %d MiB", fault.ErrMalformed, MaxFileSize>>20)
	ErrTooMany  = fmt.Errorf("%w: more than the limit of %d entries", fault.ErrMalformed, MaxEntries)
)
