package bpf

import (
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/cilium/ebpf"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

// reader reads what loaded programs have counted.
type reader interface {
	read() ([]Row, error)
}

// objects are the maps, programs and perf events that a load has made in the kernel.
type objects []io.Closer

func (o *objects) add(object io.Closer) { *o = append(*o, object) }

func (o *objects) close() error {
	var errs []error
	for _, object := range *o {
		errs = append(errs, object.Close())
	}
	*o = nil
	return errors.Join(errs...)
}

// loader loads one module's programs at their first read, and keeps them until it is closed.
//
// A load cannot be interrupted and may take seconds, so close does not wait for it. If a read is under way, close only
// leaves a mark, and the read unloads everything when it ends.
type loader struct {
	// load adds each object to the list as soon as it exists, so that a failure can be undone.
	load func(*objects) (reader, error)

	// reading is held for the whole of a read. The fields below it belong to that read, or to close if there is none.
	reading sync.Mutex
	objects objects
	loaded  reader
	backoff host.Backoff

	// mu is never held during a system call.
	mu     sync.Mutex
	inUse  bool
	closed bool
}

func (l *loader) read() ([]Row, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	if err := l.beginUse(); err != nil {
		return nil, err
	}
	defer l.endUse()
	if l.loaded == nil {
		if err := l.tryToLoad(); err != nil {
			return nil, err
		}
	}
	return l.loaded.read()
}

func (l *loader) beginUse() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return host.ErrClosed
	}
	l.inUse = true
	return nil
}

func (l *loader) endUse() {
	l.mu.Lock()
	l.inUse = false
	closedMeanwhile := l.closed
	l.mu.Unlock()
	if closedMeanwhile {
		_ = l.objects.close() // The caller of close has gone, so there is nobody to report to.
	}
}

func (l *loader) close() error {
	l.mu.Lock()
	leftToOthers := l.inUse || l.closed
	l.closed = true
	l.mu.Unlock()
	if leftToOthers {
		return nil
	}
	return l.objects.close()
}

// tryToLoad backs off after failures that were costly, such as one that came after parsing the kernel's BTF. A missing
// privilege or mount shows at once, so it is tried each time and its remedy takes effect at the next collection.
//
// It returns the cause without the back-off's subject, because the errors of a question do not name the question.
func (l *loader) tryToLoad() error {
	if err := l.backoff.Waiting(); err != nil {
		return errors.Unwrap(err)
	}
	loaded, err := l.load(&l.objects)
	if err == nil {
		l.loaded = loaded
		return nil
	}
	_ = l.objects.close() // The failure of the load is the one to report.
	// The verifier also says EACCES when it refuses a program.
	_, refused := errors.AsType[*ebpf.VerifierError](err)
	if !refused && errors.Is(err, fs.ErrPermission) {
		return errPrivilege
	}
	if !errors.Is(err, errTracefs) {
		_ = l.backoff.Failed(fault.Wrap("eBPF", err))
	}
	return err
}
