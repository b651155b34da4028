package neighbor

import (
	"errors"
	"sync"
	"time"
)

// Link is what one read of a port has shown. With both Up and Down unset, it has shown neither.
type Link struct {
	// Up says that the link can carry queries now, and Down that it has been lost.
	Up, Down bool
	// Losses is the port's link_downed, if HasLosses is set. It shows a link that went and came back between two reads.
	Losses    uint64
	HasLosses bool
}

// retryAfter is the pause after an attempt that failed before anything was sent.
const retryAfter = 5 * time.Minute

// allowance lets one port send its queries once for each time that its link comes up. The zero value is ready to use.
type allowance struct {
	mu sync.Mutex
	// last has the last count of losses that was read, however long ago.
	last Link
	// linkUp is replaced when the link is lost, so that a query that is still running cannot answer for the next one.
	linkUp *linkUp
	// asking is set while a query runs. If that is stuck in the kernel, no second one joins it.
	asking bool
}

// linkUp is what has been asked since a link was last lost.
type linkUp struct {
	hasSent bool
	triedAt time.Time
	node    *Neighbor
	err     error
}

func (l *linkUp) isDue() bool {
	if l.hasSent {
		return false
	}
	// At boot the module may be loaded a moment after we have started, and to look for it costs next to nothing.
	return l.triedAt.IsZero() || errors.Is(l.err, errNoModule) || time.Since(l.triedAt) >= retryAfter
}

func (a *allowance) observe(link Link) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A fall to zero only means that somebody has cleared the counter. Any other change means that the link was lost.
	hasFlapped := link.HasLosses && a.last.HasLosses && link.Losses != a.last.Losses && link.Losses != 0
	if link.Down || hasFlapped {
		a.linkUp = nil
	}
	switch {
	case link.Down:
		// The counter is read before the state, so it may not have this loss yet. We forget it, or its rise at the next
		// read would be taken for a second loss.
		link.HasLosses = false
	case !link.HasLosses:
		link.Losses = a.last.Losses
		link.HasLosses = a.last.HasLosses
	}
	a.last = link
}

// query asks the other end. hasSent is false only if it is certain that nothing has left the host.
type query func() (node *Neighbor, hasSent bool, err error)

// ask runs the query if that is allowed, and returns what is known of the present link.
func (a *allowance) ask(run query) (*Neighbor, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.linkUp == nil {
		a.linkUp = new(linkUp)
	}
	current := a.linkUp
	if !current.isDue() || !a.last.Up || a.asking {
		if current.err != nil {
			return nil, rememberedError{current.err}
		}
		return current.node, nil
	}

	// Should the query panic, it counts as sent.
	current.hasSent = true
	current.triedAt = time.Now()
	current.node, current.hasSent, current.err = a.runUnlocked(run)
	if a.linkUp != current {
		return nil, nil
	}
	return current.node, current.err
}

// runUnlocked lets the link be observed while the query waits.
func (a *allowance) runUnlocked(run query) (*Neighbor, bool, error) {
	a.asking = true
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		a.asking = false
	}()
	return run()
}

type rememberedError struct{ error }

func (e rememberedError) Unwrap() error { return e.error }

// IsRemembered reports whether an error of [OfPort] is that of an earlier call, so that nothing was tried this time.
func IsRemembered(err error) bool {
	_, remembered := errors.AsType[rememberedError](err)
	return remembered
}
