package host

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// purpose is what a pooled descriptor is for.
type purpose int

const (
	netlinkSocket purpose = iota
	rdsSocket
	ethtoolSocket
	sysfsMount
)

type pooled struct {
	purpose   purpose
	namespace uint64
	fd        descriptor
}

// pool lends each descriptor to one call at a time, and keeps none outside a collection:
// they pin modules and namespaces.
type pool struct {
	mu    sync.Mutex
	holds int
	idle  []pooled
}

func (p *pool) hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds++
}

func (p *pool) release() {
	p.mu.Lock()
	p.holds--
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, item := range idle {
		item.fd.close()
	}
}

func (p *pool) take(use purpose, namespace uint64) (pooled, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, item := range p.idle {
		if item.purpose == use && item.namespace == namespace {
			p.idle = slices.Delete(p.idle, i, i+1)
			return item, true
		}
	}
	return pooled{purpose: use, namespace: namespace}, false
}

func (p *pool) giveBack(item pooled, reusable bool) {
	const mostIdle = 32
	p.mu.Lock()
	if reusable && p.holds > 0 {
		if p.idle = append(p.idle, item); len(p.idle) <= mostIdle {
			p.mu.Unlock()
			return
		}
		item, p.idle = p.idle[0], p.idle[1:]
	}
	p.mu.Unlock()
	item.fd.close()
}

// use lends a descriptor to call, which says whether the next call may have it too.
func (k *running) use(use purpose, call func(descriptor) (reusable bool, err error)) error {
	item, found := k.pool.take(use, k.namespace.ID)
	if !found {
		fd, err := k.inNamespace(func() (int, error) { return k.create(use) })
		if err != nil {
			return err
		}
		item.fd = descriptor(fd)
	}
	reusable, err := call(item.fd)
	k.pool.giveBack(item, reusable)
	return err
}

func (k *running) create(use purpose) (int, error) {
	// Asking for a socket family that is not loaded would make the kernel load its module.
	socket := func(proof string, family, kind, protocol int) (int, error) {
		if err := unix.Access(k.root+proof, unix.F_OK); err != nil {
			return -1, err
		}
		return unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	}
	switch use {
	case netlinkSocket:
		// The kernel answers before the request returns, so a read never has to wait.
		return socket("sys/class/infiniband", unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK, unix.NETLINK_RDMA)
	case rdsSocket:
		return socket("sys/module/rds", k.number("proc/sys/net/rds/pf_rds", unix.AF_RDS), unix.SOCK_SEQPACKET, 0)
	case ethtoolSocket:
		return unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	default:
		return mountSysfs()
	}
}
