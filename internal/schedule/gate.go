package schedule

import "time"

// Gate keeps tasks away from one device while it does not answer. The zero value is ready to use.
type Gate struct {
	// answeredIn is the last collection in which the device has answered, and probedIn the last in which a Probe has ended.
	answeredIn uint64
	probedIn   uint64
	// probe is the Probe that ended last.
	probe *Task
	// provenAt is when the last Probe or Sample started that the device has answered.
	provenAt time.Time
	// lateFailure is the device's last read, if that failed after the whole timeout.
	lateFailure *Task
	waiting     queue
}

// Access says when a task may pass its Gate.
type Access int

const (
	// Ordinary tasks wait while a Probe is stuck, or has failed late.
	Ordinary Access = iota
	// Probe tasks pass unless a Sample is slow, or nobody would learn that the device answers again. They should share a Lane.
	Probe
	// Risky tasks harm the whole host if they hang, as a call does that holds the RTNL lock. They pass only after the
	// device has answered in the running collection, and not while any of its reads is stuck or a Probe is slow.
	Risky
	// Sample tasks are small reads that [Scheduler.TryRun] makes many times a second. They do not pass while a read of
	// the device is stuck, or its last has failed late. One that is stuck closes the gate to all, but one that is
	// answered opens it to no other. They take no slot, and a collection waits for one only if it is in the way.
	Sample
)

// asksOnlyTheDevice reports whether a read that hangs shows that the device itself does. Others may wait for a lock of the host.
func (a Access) asksOnlyTheDevice() bool { return a == Probe || a == Sample }

// mayPass reports whether the task's gate lets it start now.
func (s *Scheduler) mayPass(t *Task, now time.Time) bool {
	gate := t.settings.Gate
	access := t.settings.Access
	if s.stuckAtGate(t, now) != nil {
		return false
	}
	if gate == nil {
		return true
	}
	if access == Probe {
		return !s.hasSlowRead(gate, Sample, now)
	}
	if access == Ordinary {
		return gate.lateFailure == nil || !gate.lateFailure.startedWith.Access.asksOnlyTheDevice()
	}
	if access == Sample {
		return gate.lateFailure == nil
	}
	if gate.lateFailure != nil || s.collection == 0 || gate.answeredIn != s.collection {
		return false
	}
	return !s.hasSlowRead(gate, Probe, now) && !s.hasSlowRead(gate, Sample, now)
}

// hasSlowRead reports whether a read with an access has been running for long enough to be the first sign of a hang.
func (s *Scheduler) hasSlowRead(gate *Gate, access Access, now time.Time) bool {
	for _, t := range s.running {
		if t.startedWith.Gate == gate && t.startedWith.Access == access && now.Sub(t.startedAt) >= slowAfter {
			return true
		}
	}
	return false
}

// stuckAtGate returns the stuck read, if there is one, that closes the task's gate to it.
func (s *Scheduler) stuckAtGate(t *Task, now time.Time) *Task {
	gate := t.settings.Gate
	if gate == nil {
		return nil
	}
	for _, other := range s.running {
		if other.startedWith.Gate == gate && s.isStuck(other, now) && gate.isClosedBy(other, t.settings.Access) {
			return other
		}
	}
	return nil
}

// isClosedBy reports whether a read that is stuck keeps out the tasks with an access.
func (g *Gate) isClosedBy(stuck *Task, access Access) bool {
	switch access {
	case Probe:
		return stuck.startedWith.Access == Sample
	case Ordinary:
		return stuck.startedWith.Access.asksOnlyTheDevice()
	case Sample:
		// A read that may be waiting for a lock of the host most likely is, if the device has answered since.
		mayWaitForLock := stuck.startedWith.Access == Risky || stuck.startedWith.WaitsForOthers
		return !mayWaitForLock || !g.provenAt.After(stuck.startedAt)
	default:
		return true
	}
}

// updateGate notes what a finished read shows about its device, and lets the tasks that wait for it try again.
func (s *Scheduler) updateGate(t *Task, outcome Outcome) {
	gate := t.startedWith.Gate
	if gate == nil {
		return
	}
	access := t.startedWith.Access
	if access.asksOnlyTheDevice() && outcome == Answered {
		gate.provenAt = t.startedAt
	}
	if access == Probe {
		gate.probedIn = t.startedIn
		if t.created != 0 { // It is in the tree.
			gate.probe = t
		}
	}
	switch {
	case access == Sample && t.failedLate:
		gate.lateFailure = t
	case access == Sample && t.took < slowAfter:
		return // It has kept nobody waiting.
	case access == Sample, access == Risky, outcome == Skipped:
		// These do not let a risky read pass. Drivers answer some risky reads from a cache.
	default:
		gate.lateFailure = nil
		if t.failedLate {
			gate.lateFailure = t
		} else if t.startedIn == gate.probedIn {
			// An ordinary read that is left over from an earlier collection does not count, since it may not need the firmware.
			gate.answeredIn = max(gate.answeredIn, t.startedIn)
		}
	}
	for !gate.waiting.isEmpty() {
		s.ready.push(gate.waiting.pop())
	}
}

// prioritizeRisky is called for a task that the deadline has cut off. A risky one can run only between its device's answer and
// the end of that collection, and could miss that short time again and again. So it gets the first rank, and the probe
// is put in line now, in the risky task's own place, to answer early in the next collection.
func (s *Scheduler) prioritizeRisky(t *Task) {
	gate := t.settings.Gate
	if !t.due || t.settings.Access != Risky || gate == nil {
		return
	}
	t.urgent = true
	s.requeue(t)
	if probe := gate.probe; probe != nil {
		probe.urgent = true
		probe.lastStart = min(probe.lastStart, t.lastStart)
		s.requeue(probe)
		s.makeDue(probe)
	}
}
