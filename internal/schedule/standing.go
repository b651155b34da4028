package schedule

import "time"

// State says how a task fared in a collection.
type State int

const (
	// CutOff means that the collection ended before the task had its turn, or had finished.
	CutOff State = iota
	// Fresh means that the task was read. A background task is also fresh while its read goes on.
	Fresh
	// Stuck means that its own read has not returned for a long time, or another read that it has to wait for.
	Stuck
	// Withheld means that it was left alone on purpose, as its parent failed late or its device has not answered.
	Withheld
)

// Standing is how a task fared in the last collection.
type Standing struct {
	State State
	// Blocker is the read that has not returned, if the State is Stuck.
	Blocker *Task
}

// Standing returns how a task fared in the last collection. One that has been added since counts as cut off.
func (s *Scheduler) Standing(t *Task) Standing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.standing
}

// backgroundStuckAfter is how long a background read may take before it counts as stuck.
const backgroundStuckAfter = time.Minute

// isStuck reports whether a running read is stuck. One that began shortly before the deadline is only cut off.
func (s *Scheduler) isStuck(t *Task, now time.Time) bool {
	stuckAfter := s.timeout / 2
	if t.startedWith.Background {
		stuckAfter = backgroundStuckAfter
	}
	return now.Sub(t.startedAt) >= stuckAfter
}

// assess sets the standing of all tasks below parent. A task that was not read, and has no reason of its own for that,
// inherits its parent's. inTime says that the collection ran out of work, and not of time.
func (s *Scheduler) assess(parent *Task, inherited Standing, inTime bool, now time.Time) {
	for _, t := range parent.children {
		t.standing = s.standingOf(t, inherited, inTime, now)
		if t.standing.State == CutOff {
			s.prioritizeRisky(t)
		}
		passedOn := t.standing
		if t.failedLate && passedOn.State == Fresh {
			passedOn.State = Withheld
		}
		s.assess(t, passedOn, inTime, now)
	}
}

// standingOf looks first at the task's own read, then at its lane and its gate, and last at what it inherits.
func (s *Scheduler) standingOf(t *Task, inherited Standing, inTime bool, now time.Time) Standing {
	switch {
	case t.running && s.isStuck(t, now):
		return Standing{State: Stuck, Blocker: t}
	case t.finishedIn == s.collection, t.running && t.startedWith.Background:
		return Standing{State: Fresh}
	case t.running:
		return Standing{State: CutOff}
	}
	if lane := t.settings.Lane; lane != nil && lane.holder != nil && s.isStuck(lane.holder, now) {
		return Standing{State: Stuck, Blocker: lane.holder}
	}
	if blocker := s.stuckAtGate(t, now); blocker != nil {
		return Standing{State: Stuck, Blocker: blocker}
	}
	if inherited.State == Stuck || inherited.State == Withheld {
		return inherited
	}
	if gate := t.settings.Gate; gate != nil && t.queue == &gate.waiting && (inTime || gate.lateFailure != nil) {
		return Standing{State: Withheld}
	}
	if !t.due && inherited.State == Fresh {
		return inherited // Its parent is still reading in the background.
	}
	return Standing{State: CutOff}
}
