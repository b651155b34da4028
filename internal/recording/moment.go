// Package recording stores what the readers were told by a host, and tells it again.
// docs/recordings.md describes the file.
package recording

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// Moment holds the answers of one collection, by question. What was absent has no entry.
// Its JSON form, with that of the types it uses, is the file format.
type Moment struct {
	Time        time.Time                 `json:"time,omitzero"`
	Files       Answers[string]           `json:"files,omitempty"`
	Directories Answers[[]host.Entry]     `json:"directories,omitempty"`
	IDs         Answers[uint64]           `json:"ids,omitempty"`
	Links       Answers[string]           `json:"links,omitempty"`
	Devices     Answers[[]nldev.Device]   `json:"devices,omitempty"`
	Status      Answers[nldev.Status]     `json:"port_status,omitempty"`
	Counters    Answers[[]nldev.Counter]  `json:"port_counters,omitempty"`
	Optional    Answers[[]nldev.Counter]  `json:"optional_counters,omitempty"`
	Resources   Answers[[]nldev.Counter]  `json:"resources,omitempty"`
	Ownership   Answers[nldev.Ownership]  `json:"ownership,omitempty"`
	RDS         Answers[host.Rows]        `json:"rds,omitempty"`
	EBPF        Answers[[]bpf.Row]        `json:"ebpf,omitempty"`
	Ethtool     Answers[[]nldev.Counter]  `json:"ethtool,omitempty"`
	Processes   Answers[host.Process]     `json:"processes,omitempty"`
	Namespaces  Answers[[]host.Namespace] `json:"namespaces,omitempty"`
	Inside      map[uint64]*Moment        `json:"inside,omitempty"`
}

// Keys of the questions that take no argument.
const (
	All    = "all"
	RDS    = "rds"
	Server = "nfs_server"
)

// PortKey is the key of a question about a port.
func PortKey(port nldev.Port) string { return fmt.Sprintf("%d/%d", port.Device, port.Number) }

// Answers are the answers to one kind of question.
type Answers[T any] map[string]Answer[T]

// Answer is a value or a failure.
type Answer[T any] struct {
	Value T      `json:"value,omitzero"`
	Error string `json:"error,omitempty"`
	Kind  string `json:"kind,omitempty"`
}

var (
	kinds = map[string]error{"forbidden": fault.ErrForbidden, "malformed": fault.ErrMalformed}
	// Readers tell these apart. They go by name, as numbers differ between systems.
	errnos = map[string]error{"EINVAL": syscall.EINVAL, "EFAULT": syscall.EFAULT, "EMSGSIZE": syscall.EMSGSIZE, "EOPNOTSUPP": syscall.EOPNOTSUPP}

	errNotRecorded = storedError{"absent from the recording", fs.ErrNotExist}
)

// Failure stores an error.
func Failure[T any](err error) Answer[T] {
	answer := Answer[T]{Error: err.Error()}
	for name, kind := range kinds {
		if errors.Is(fault.KindOf(err), kind) {
			answer.Kind = name
		}
	}
	for name, errno := range errnos {
		if errors.Is(err, errno) {
			answer.Kind = name
		}
	}
	return answer
}

type storedError struct {
	message string
	cause   error
}

func (e storedError) Error() string { return e.message }
func (e storedError) Unwrap() error { return e.cause }

func (a Answers[T]) get(key string) (T, error) {
	answer, found := a[key]
	switch {
	case !found:
		return answer.Value, errNotRecorded
	case answer.Error == "":
		return answer.Value, nil
	}
	var nothing T
	if errno, ok := errnos[answer.Kind]; ok {
		return nothing, storedError{answer.Error, errno}
	}
	return nothing, storedError{answer.Error, kinds[answer.Kind]}
}

// Set stores an answer.
func (a *Answers[T]) Set(key string, answer Answer[T]) {
	if *a == nil {
		*a = Answers[T]{}
	}
	(*a)[key] = answer
}
