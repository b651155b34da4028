package collect

import (
	"fmt"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// backgroundPatience is how long a background read may take before it counts as stuck.
const backgroundPatience = time.Minute

// settle judges every source once a round is over.
func (e *Engine) settle(r *round, now time.Time) {
	e.healths = slices.DeleteFunc(e.healths, func(h *health) bool {
		h.verdict = verdict{problems: h.problems[:0]}
		if h.nodes == 0 {
			delete(e.healthByKey, h.healthKey)
		}
		return h.nodes == 0
	})
	e.judgeChildren(&e.root, nil, r, now)
	// Only now, when every series that ends has given up its place.
	e.root.walk(func(n *node) {
		n.table.admit(&e.env, func(m *Metric) {
			if n.health.dropped++; n.health.dropped == 1 {
				n.health.problems = append(n.health.problems, &fault.Error{
					Subject: "series", Cause: fmt.Errorf("%s has more than %d, and the rest are left out", m.Name, e.env.MaxSeries),
					Remedy: "raise both the SDK's limit (WithCardinalityLimit) and ours (WithMaxSeries), or select less",
				})
			}
		})
	})
}

// judgeChildren passes down the read, if any, that keeps the children from being reached.
func (e *Engine) judgeChildren(parent, blocker *node, r *round, now time.Time) {
	for _, n := range parent.children {
		stuck := blocker
		if busy := n.lane().busy; busy != nil {
			patience := e.env.ReadTimeout / 2 // one that began just before the deadline is merely late
			if r.isBackground(busy) {
				patience = backgroundPatience
			}
			if now.Sub(busy.startedAt) >= patience {
				stuck = busy
			}
		}
		e.judge(n, stuck, r, now)
		e.judgeChildren(n, stuck, r, now)
	}
}

func (e *Engine) judge(n, stuck *node, r *round, now time.Time) {
	h := n.health
	oldest := n.table.expire(now, stuck != nil, n.unserved)
	n.unserved = false
	h.problems = append(h.problems, n.problems...)
	switch absent := fault.IsAbsent(n.status); {
	case stuck != nil && (!absent || stuck == n):
		h.present, h.down = true, true
		h.hung = h.hung || n.source.Device != "" && n.parent.source != nil && n.parent.source.Device == ""
		if !slices.ContainsFunc(h.problems, isTimeout) {
			timeout := &fault.Error{
				Subject: "read of " + stuck.name(), Cause: errTimeout,
				Remedy: "its counters are held until it returns; look in the kernel's log for the driver, or exclude the device",
			}
			if n.source.Device == "" {
				timeout.Remedy = "its counters are held until it returns"
			}
			h.problems = append(h.problems, timeout)
			h.count(timeout)
		}
	case absent:
		if h.absence == nil {
			h.absence = n.status
		}
		return
	case n.status != nil:
		h.present, h.down = true, true
	case !n.readAt.IsZero():
		h.present = true
	}
	if oldest.IsZero() && (stuck != nil || n.status != nil) {
		oldest = n.readAt // its series have ended, and the age goes on
	}
	h.everRead = h.everRead || !n.readAt.IsZero()
	if !oldest.IsZero() && oldest.Before(r.began) {
		h.age = max(h.age, now.Sub(oldest))
	}
}
