package collect

import (
	"errors"
	"fmt"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
)

// assess runs at the end of a collection. It ends the series that are too old, admits new ones,
// and finds out how each reader is doing.
func (e *Engine) assess(c *collection, now time.Time) {
	e.health.beginAssessment()
	e.top.walk(func(n *node) { n.assess(c, now) })
	// New series are admitted only now, when every series that ends has given up its place.
	e.top.walk(func(n *node) { n.admit() })
	e.health.report(&e.env, now)
}

// assess adds one source to its reader's account. The reader is present if any of its sources has been read or has
// trouble, and down if any of them fails, is stuck or withheld, or was cut off before its first read.
func (n *node) assess(c *collection, now time.Time) {
	standing := n.engine.scheduler.Standing(n.task)
	blocked := standing.State == schedule.Stuck || standing.State == schedule.Withheld
	// The values of a source that rests between its reads begin to age only when it is due again.
	interval := n.source.Schedule.Interval
	n.table.Expire(now.Add(-interval), !blocked)
	if blocked && interval > 0 {
		n.engine.scheduler.Wake(n.task) // Its levels have just ended, and must not stay away for all of its rest.
	}

	h := n.health
	h.problems = append(h.problems, n.problems...)
	if n.sampleFailure != nil {
		h.problems = append(h.problems, n.sampleFailure)
		n.sampleFailure = nil
	}
	if n.source.Dispensable {
		n.assessDispensable(standing)
		return
	}
	if standing.State == schedule.CutOff && !c.cancelled && n.hasSomethingToLose() {
		n.noteCutOff()
	}
	// A source that was absent stays so while it waits for another's read. If its own is stuck, something is there after all.
	if fault.IsAbsent(n.failure) && standing.Blocker != n.task {
		if h.absence == nil {
			h.absence = n.failure
		}
		return
	}

	switch standing.State {
	case schedule.Stuck:
		n.noteStuck(standing.Blocker)
	case schedule.Withheld:
		n.noteWithheld()
	}
	failing := blocked || n.failure != nil
	isStuckItself := n.owns(standing.Blocker) && !n.source.Schedule.WaitsForOthers
	if failing && (!n.source.Secondary || isStuckItself) {
		h.down = true
	}
	if (isStuckItself || len(n.lateFailures) > 0) && n.asksOnlyItsDevice() {
		h.unanswered = true
	}
	h.present = h.present || failing || !n.readAt.IsZero()
	h.everRead = h.everRead || !n.readAt.IsZero()

	oldest := n.table.Oldest()
	if oldest.IsZero() && (failing || standing.State == schedule.CutOff) {
		oldest = n.readAt // It has no series, or they have ended, but the age goes on.
	}
	if !oldest.IsZero() && oldest.Add(interval).Before(c.began) {
		h.age = max(h.age, now.Sub(oldest))
	}
}

func (n *node) assessDispensable(standing schedule.Standing) {
	if standing.Blocker != n.task {
		return
	}
	problem := &fault.Error{Subject: "read of " + n.Name(), Cause: errStuck, Remedy: "all values are reported without it until it returns"}
	n.health.dispensableStuck = true
	n.health.problems = append(n.health.problems, problem)
	n.health.countError(problem)
}

// asksOnlyItsDevice reports whether nothing but the source's device can make its read take long.
func (n *node) asksOnlyItsDevice() bool {
	s := n.source
	return s.Device != "" && !s.Schedule.WaitsForOthers && s.Schedule.Access != schedule.Risky && !s.Schedule.Background
}

// hasSomethingToLose is false for a source that was absent and gave no value. To skip it once costs nothing that is known.
func (n *node) hasSomethingToLose() bool {
	return !fault.IsAbsent(n.failure) || !n.table.IsEmpty()
}

func (n *node) noteCutOff() {
	h := n.health
	h.present = true
	neverRead := n.readAt.IsZero() && n.failure == nil
	h.down = h.down || neverRead && !n.source.Secondary
	if h.cutOff != "" {
		return // Parents come first, so the cause has been named.
	}
	h.cutOff = n.Name()
	problem := &fault.Error{Subject: "read of " + n.Name(), Cause: errCutOff, Remedy: cutOffRemedy}
	h.problems = append(h.problems, problem)
	h.countError(problem)
}

const cutOffRemedy = "raise the read timeout and the exporter's, of which reads get half, or select fewer devices or metrics"

func (n *node) noteStuck(blocker *schedule.Task) {
	h := n.health
	h.hung = h.hung || n.holdsUpItsDevice()
	if h.stuck {
		return
	}
	h.stuck = true
	problem := &fault.Error{Subject: "read of " + blocker.Name(), Cause: errStuck, Remedy: "its counters are held until it returns"}
	if n.source.Device != "" {
		problem.Remedy += "; look in the kernel's log for the driver, or exclude the device"
	}
	h.problems = append(h.problems, problem)
	h.countError(problem)
}

// holdsUpItsDevice reports whether n is the first source of a device, below which are all others, or shares that one's lane.
func (n *node) holdsUpItsDevice() bool {
	first := n
	for first.parent.source != nil && first.parent.source.Device != "" {
		first = first.parent
	}
	lane := n.source.Schedule.Lane
	return n.source.Device != "" && (n == first || lane != nil && lane == first.source.Schedule.Lane)
}

var errWithheld = errors.New("left out, as it could hang while the device gives no answer, or only a late error")

// noteWithheld counts no error, since the read that failed has been counted.
func (n *node) noteWithheld() {
	h := n.health
	if h.withheld {
		return
	}
	h.withheld = true
	h.problems = append(h.problems, &fault.Error{
		Subject: "read of " + n.Name(),
		Cause:   errWithheld,
		Remedy:  "it goes on when the device answers; look in the kernel's log for the driver",
	})
}

func (n *node) admit() {
	env := &n.engine.env
	h := n.health
	n.table.Admit(env.MaxSeries, env.Exports, func(m *Metric) {
		h.dropped++
		if h.dropped == 1 {
			h.problems = append(h.problems, &fault.Error{
				Subject: "series",
				Cause:   fmt.Errorf("%s has more than %d, and the rest are left out", m.Name, env.MaxSeries),
				Remedy:  "raise both the SDK's limit (WithCardinalityLimit) and ours (WithMaxSeries), or select less",
			})
		}
	})
}
