package schedule

import "time"

// Gate keeps tasks away from one device while it does not answer. The zero value is ready to use.
type Gate struct {
	// answeredIn is the last collection in which a read of the device both started and ended.
	answeredIn uint64
	// probe is the Probe that answered last.
	probe *Task
	// failedLate is the device's last read, if that failed after the whole timeout.
	failedLate *Task
	waiting    queue
}

// Access says when a task may pass its Gate.
type Access int

const (
	// Ordinary tasks wait while a Probe is stuck, or has failed late.
	Ordinary Access = iota
	// Probe tasks always pass, or nobody would learn that the device answers again. They should share a Lane.
	Probe
	// Risky tasks harm the whole host if they hang, as a call does that holds the RTNL lock. They pass only after the
	// device has answered in the running collection, and not while any of its reads is stuck or a Probe is slow.
	Risky
)

// mayPass reports whether the task's gate lets it start now.
func (s *Scheduler) mayPass(t *Task, now time.Time) bool {
	gate := t.settings.Gate
	access := t.settings.Access
	if gate == nil || access == Probe {
		return true
	}
	if s.stuckAtGate(t, now) != nil {
		return false
	}
	if access == Ordinary {
		return gate.failedLate == nil || gate.failedLate.startedWith.Access != Probe
	}
	if gate.failedLate != nil || s.collection == 0 || gate.answeredIn != s.collection {
		return false
	}
	for _, other := range s.running {
		if other.startedWith.Gate == gate && other.startedWith.Access == Probe && now.Sub(other.startedAt) >= slowAfter {
			return false
		}
	}
	return true
}

// stuckAtGate returns the stuck read, if there is one, that closes the task's gate to it.
func (s *Scheduler) stuckAtGate(t *Task, now time.Time) *Task {
	gate := t.settings.Gate
	access := t.settings.Access
	if gate == nil || access == Probe {
		return nil
	}
	for _, other := range s.running {
		// An ordinary read may be stuck on a lock of the host, so only a probe shows that the device itself is.
		matters := access == Risky || other.startedWith.Access == Probe
		if other.startedWith.Gate == gate && matters && s.isStuck(other, now) {
			return other
		}
	}
	return nil
}

// updateGate notes what a finished read shows about its device, and lets the tasks that wait for it try again.
func (s *Scheduler) updateGate(t *Task, outcome Outcome) {
	gate := t.startedWith.Gate
	if gate == nil {
		return
	}
	// A risky read is no proof, as drivers answer some of those from a cache.
	if outcome != Skipped && t.startedWith.Access != Risky {
		gate.failedLate = nil
		if t.failedLate {
			gate.failedLate = t
		} else {
			gate.answeredIn = max(gate.answeredIn, t.startedIn)
		}
		if t.startedWith.Access == Probe && t.created != 0 {
			gate.probe = t
		}
	}
	for !gate.waiting.isEmpty() {
		s.ready.push(gate.waiting.pop())
	}
}

// probeEarly is called for a task that the deadline has cut off. A risky one needs a new answer in the next collection.
// If that came as late as in this one, the task would never have its turn, so the probe is put in line now.
func (s *Scheduler) probeEarly(t *Task) {
	gate := t.settings.Gate
	if t.due && t.settings.Access == Risky && gate != nil && gate.probe != nil {
		s.makeDue(gate.probe)
	}
}
