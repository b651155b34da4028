package host

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// ErrClosed is the answer to a question that needs a [Resource] after the Kernel was closed.
var ErrClosed = fmt.Errorf("%w: closed", fault.ErrAbsent)

// Resource is something that a question keeps from one collection to the next, such as eBPF programs.
// Declare each once, as a variable. A live kernel has one T for it, which all network namespaces share, and closes it in Close.
type Resource[T io.Closer] struct {
	// New must return at once, because other questions wait for it. Slow work belongs in the methods of T,
	// and its Close must not wait for that work.
	New func(*Live) T
}

// Of returns the kernel's T, which is made at the first call.
func (r *Resource[T]) Of(live *Live) (T, error) {
	all := live.resources
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		var none T
		return none, ErrClosed
	}
	resource, found := all.made[r].(T)
	if !found {
		resource = r.New(live)
		all.made[r] = resource
	}
	return resource, nil
}

type resources struct {
	mu     sync.Mutex
	closed bool
	made   map[any]io.Closer // by *Resource
}

func (r *resources) close() error {
	r.mu.Lock()
	made := r.made
	r.made = nil
	r.closed = true
	r.mu.Unlock()

	var errs []error
	for _, resource := range made {
		errs = append(errs, resource.Close())
	}
	return errors.Join(errs...)
}
