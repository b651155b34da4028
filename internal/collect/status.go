package collect

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/semconv"
)

// Status is how the last collection went for one reader: the sources of one family and device.
type Status struct {
	Family semconv.Family
	Device string
	// Absence says why there is nothing to read. It is nil if there is something.
	Absence error
	Up      bool
	// CutOff says that a source has no fresh values: the deadline came first, or it waits for a read that is stuck or failed late.
	CutOff bool
	// Stuck says that one of its reads, or one that it waits for, has not returned, and Hung that this keeps all of the device from being read.
	Stuck bool
	Hung  bool
	// Unanswered says that the device itself is to blame for a read that is stuck or has failed late.
	Unanswered bool
	Problems   []error
}

// HasFailure reports whether any of the problems is more than that there is nothing to read.
func (s Status) HasFailure() bool {
	return slices.ContainsFunc(s.Problems, func(err error) bool { return !fault.IsAbsent(err) })
}

// Statuses returns them in the order of the tree of sources.
func (e *Engine) Statuses() []Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	var statuses []Status
	listed := map[*health]bool{}
	e.top.walk(func(n *node) {
		if !listed[n.health] {
			listed[n.health] = true
			status := n.health.status()
			status.Problems = slices.Clone(status.Problems)
			statuses = append(statuses, status)
		}
	})
	return statuses
}

func (h *health) status() Status {
	status := Status{
		Family:     h.family,
		Device:     h.device,
		Up:         h.present && !h.down,
		CutOff:     h.cutOff != "" || h.stuck || h.withheld,
		Stuck:      h.stuck || h.dispensableStuck,
		Hung:       h.hung,
		Unanswered: h.unanswered,
		Problems:   h.problems,
	}
	if !h.present {
		status.Absence = h.absence
	}
	return status
}
