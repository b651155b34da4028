package neighbor

import (
	"sync"

	"github.com/otelrdma/otelrdma/internal/host"
)

// listeners has a listener for each member from the first [OfMember] until [StopListening].
type listeners struct {
	mu sync.Mutex
	// byMember is nil once the kernel has been closed.
	byMember map[Member]*listener
}

var kernelListeners = host.Resource[*listeners]{New: func(*host.Live) *listeners {
	return &listeners{byMember: map[Member]*listener{}}
}}

// Close implements io.Closer.
func (all *listeners) Close() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, l := range all.byMember {
		l.stop()
	}
	all.byMember = nil
	return nil
}

func askOfMember(live *host.Live, member Member, last Heard) (Heard, error) {
	all, err := kernelListeners.Of(live)
	if err != nil {
		return Heard{}, err
	}
	all.mu.Lock()
	l := all.byMember[member]
	if l == nil && all.byMember != nil {
		l = &listener{live: live, dir: "sys/class/net/" + member.Netdev}
		all.byMember[member] = l
	}
	all.mu.Unlock()
	if l == nil {
		return Heard{}, host.ErrClosed
	}
	return l.hear(last.Neighbors)
}

// listen makes no listener, so a call that comes after [StopListening] leaves nothing open.
func listen(live *host.Live, member Member, _ bool) (bool, error) {
	all, err := kernelListeners.Of(live)
	if err != nil {
		return false, err
	}
	all.mu.Lock()
	l := all.byMember[member]
	all.mu.Unlock()
	if l == nil {
		return false, nil
	}
	err = l.start()
	return err == nil, err
}

// StopListening has a member's socket closed, and does not wait for that.
//
// It does nothing while a recording is made. Each moment has an engine of its own, and would hear nothing if the last
// one had closed its sockets. They are closed with the kernel.
func StopListening(h *host.Host, member Member) {
	live, ok := h.Kernel().(*host.Live)
	if !ok {
		return
	}
	all, err := kernelListeners.Of(live)
	if err != nil {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if l := all.byMember[member]; l != nil {
		l.stop()
		delete(all.byMember, member)
	}
}
