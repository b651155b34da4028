package recording

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Answers are the answers to one question, by key.
type Answers[T any] map[string]Answer[T]

// Answer is a value or a failure.
type Answer[T any] struct {
	Value T      `json:"value,omitzero"`
	Error string `json:"error,omitempty"`
	Kind  string `json:"kind,omitempty"` // one of errorKinds, or empty
}

// errorKinds are the causes that readers and checks tell apart, and that a replayed error therefore has to wrap.
// Error numbers are stored by name because the numbers differ between systems.
var errorKinds = []struct {
	name  string
	cause error
}{
	{"EAFNOSUPPORT", syscall.EAFNOSUPPORT},
	{"EFAULT", syscall.EFAULT},
	{"EINVAL", syscall.EINVAL},
	{"EIO", syscall.EIO},
	{"EMFILE", syscall.EMFILE},
	{"EMSGSIZE", syscall.EMSGSIZE},
	{"ENFILE", syscall.ENFILE},
	{"ENOTCONN", syscall.ENOTCONN},
	{"ENXIO", syscall.ENXIO},
	{"EOPNOTSUPP", syscall.EOPNOTSUPP},
	{"EPROTONOSUPPORT", syscall.EPROTONOSUPPORT},
	{"ETIMEDOUT", syscall.ETIMEDOUT},
	{"forbidden", fault.ErrForbidden},
	{"malformed", fault.ErrMalformed},
}

// causeOf returns nil for a kind that is not known.
func causeOf(kind string) error {
	for _, candidate := range errorKinds {
		if candidate.name == kind {
			return candidate.cause
		}
	}
	return nil
}

// Failure returns the Answer that stands for an error.
func Failure[T any](err error) Answer[T] {
	for _, kind := range errorKinds {
		if errors.Is(err, kind.cause) || errors.Is(fault.KindOf(err), kind.cause) {
			return Answer[T]{Error: err.Error(), Kind: kind.name}
		}
	}
	return Answer[T]{Error: err.Error()}
}

// replayedError has the text of the original, and wraps only its kind.
type replayedError struct {
	message string
	cause   error
}

func (e replayedError) Error() string { return e.message }
func (e replayedError) Unwrap() error { return e.cause }

var errNotRecorded error = replayedError{message: "absent from the recording", cause: fs.ErrNotExist}

// Get returns the stored value or error. A key without an entry is absent.
func (a Answers[T]) Get(key string) (T, error) {
	var none T
	answer, found := a[key]
	if !found {
		return none, errNotRecorded
	}
	if answer.Error != "" {
		return none, replayedError{message: answer.Error, cause: causeOf(answer.Kind)}
	}
	return answer.Value, nil
}

// Set stores an answer.
func (a *Answers[T]) Set(key string, answer Answer[T]) {
	if *a == nil {
		*a = Answers[T]{}
	}
	(*a)[key] = answer
}
