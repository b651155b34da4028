package host

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Socket is a kind of socket, or of any other descriptor, that questions need. Declare each kind once, as a variable.
//
// The calls of one collection share the open descriptors, one call at a time. None stays open between collections,
// because it would keep a module loaded or a network namespace alive.
type Socket struct {
	// Requires is a path that must exist before Open is called. Asking for a socket family whose module is not loaded
	// would make the kernel load it.
	Requires string
	// Open runs in the network namespace that is being read. It must set the close-on-exec flag.
	Open func(*Live) (fd int, err error)
}

// Use lends call a descriptor of the given kind. The call reports whether the descriptor is fit for the next one,
// which it is not if a part of a reply may still be waiting in it.
func (l *Live) Use(socket *Socket, call func(Descriptor) (reusable bool, err error)) error {
	kind := socketKind{socket: socket, namespace: l.namespace.ID}
	fd, found := l.sockets.take(kind)
	if !found {
		var err error
		fd, err = l.openSocket(socket)
		if err != nil {
			return err
		}
	}
	reusable, err := call(fd)
	if reusable {
		l.sockets.giveBack(kind, fd)
	} else {
		fd.close()
	}
	return err
}

func (l *Live) openSocket(socket *Socket) (Descriptor, error) {
	if socket.Requires != "" {
		if err := unix.Access(l.root+socket.Requires, unix.F_OK); err != nil {
			return -1, err
		}
	}
	fd, err := l.openInNamespace(func() (int, error) { return socket.Open(l) })
	return Descriptor(fd), err
}

type socketKind struct {
	socket    *Socket
	namespace uint64
}

type idleSocket struct {
	kind socketKind
	fd   Descriptor
}

// maxIdleSockets bounds the descriptors of a collection on a host with many network namespaces.
const maxIdleSockets = 32

// socketPool keeps the sockets that no call is using. Closing a socket can block, so that is never done under the lock.
type socketPool struct {
	mu    sync.Mutex
	holds int
	idle  []idleSocket // the oldest first
}

func (p *socketPool) hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds++
}

func (p *socketPool) release() {
	p.mu.Lock()
	p.holds--
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, socket := range idle {
		socket.fd.close()
	}
}

func (p *socketPool) take(kind socketKind) (fd Descriptor, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, socket := range p.idle {
		if socket.kind == kind {
			p.idle = slices.Delete(p.idle, i, i+1)
			return socket.fd, true
		}
	}
	return -1, false
}

func (p *socketPool) giveBack(kind socketKind, fd Descriptor) {
	surplus, hasSurplus := p.add(idleSocket{kind: kind, fd: fd})
	if hasSurplus {
		surplus.fd.close()
	}
}

// add returns the socket that there is no room for. Outside a collection that is the one it was given.
func (p *socketPool) add(socket idleSocket) (surplus idleSocket, hasSurplus bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holds <= 0 {
		return socket, true
	}
	p.idle = append(p.idle, socket)
	if len(p.idle) <= maxIdleSockets {
		return idleSocket{}, false
	}
	oldest := p.idle[0]
	p.idle = p.idle[1:]
	return oldest, true
}
