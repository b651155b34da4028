package bpf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/cilium/ebpf"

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
	failed map[string]failure
}

// failure is that of a load that got far enough to be dear, such as one that parsed the kernel's BTF.
type failure struct {
	err   error
	count int
	at    time.Time
}

const (
	freeFailures = 2 // a module may still have been loading
	failurePause = 4 * time.Minute
)

// New returns Probes that look for sysfs under root, which ends with a slash.
func New(root string) *Probes {
	return &Probes{root: root, rds: map[string]*perCPUStruct{}, failed: map[string]failure{}}
}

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
func load[T any](p *Probes, name string, loader func() (*T, error)) (*T, error) {
	if p.closed {
		return nil, fmt.Errorf("%w: closed", fault.ErrAbsent)
	}
	last := p.failed[name]
	if last.count > freeFailures && time.Since(last.at) < failurePause {
		return nil, last.err
	}
	before := len(p.loaded)
	result, err := loader()
	if err == nil {
		return result, nil
	}
	_ = p.unloadFrom(before)
	// The verifier, too, says EACCES.
	if _, refused := errors.AsType[*ebpf.VerifierError](err); !refused && errors.Is(err, fs.ErrPermission) {
		return nil, errPrivilege
	}
	if !errors.Is(err, errTracefs) {
		p.failed[name] = failure{err, last.count + 1, time.Now()}
	}
	return nil, err
}

// None of these is "absent", which would be passed over in silence: eBPF was asked for.
var (
	errPrivilege = fmt.Errorf("%w: needs root, or CAP_SYS_ADMIN and read access to tracefs; before Linux 5.11 also enough locked memory (ulimit -l)", fault.ErrForbidden)
	errTracefs   = errors.New("tracefs is not mounted; run: mount -t tracefs tracefs /sys/kernel/tracing")
	errBTF       = errors.New("the kernel has no BTF for its modules; it needs CONFIG_DEBUG_INFO_BTF_MODULES")
)
