package bpf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Probes loads its programs at first use and keeps them, and so the modules that they watch, until Close.
type Probes struct {
	root string

	mu     sync.Mutex
	closed bool
	loaded []io.Closer
	server *serverTrace
	rds    map[string]*perCPUStruct
}

// New returns Probes that look for sysfs under root, which ends with a slash.
func New(root string) *Probes { return &Probes{root: root, rds: map[string]*perCPUStruct{}} }

// Close detaches everything.
func (p *Probes) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	return p.unloadFrom(0)
}

func (p *Probes) unloadFrom(first int) error {
	var errs []error
	for _, object := range p.loaded[first:] {
		errs = append(errs, object.Close())
	}
	p.loaded = p.loaded[:first]
	return errors.Join(errs...)
}

// load runs a loader and undoes all of its work if it fails.
func load[T any](p *Probes, loader func() (*T, error)) (*T, error) {
	if p.closed {
		return nil, fmt.Errorf("%w: closed", fault.ErrAbsent)
	}
	before := len(p.loaded)
	result, err := loader()
	if err == nil {
		return result, nil
	}
	_ = p.unloadFrom(before)
	if errors.Is(err, fs.ErrPermission) {
		return nil, errPrivilege
	}
	return nil, err
}

// None of these is "absent", which would be passed over in silence: eBPF was asked for.
var (
	errPrivilege = fmt.Errorf("%w: needs root, or CAP_SYS_ADMIN and read access to tracefs", fault.ErrForbidden)
	errTracefs   = errors.New("tracefs is not mounted; run: mount -t tracefs tracefs /sys/kernel/tracing")
	errBTF       = errors.New("the kernel has no BTF for its modules; it needs CONFIG_DEBUG_INFO_BTF_MODULES")
)
