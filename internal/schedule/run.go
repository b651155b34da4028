package schedule

import (
	"slices"
	"time"
)

const (
	// slotCount is how many reads run at once.
	slotCount = 8
	// slowAfter is the age at which a read gives up its slot, so that slow devices do not hold up the others.
	slowAfter = 100 * time.Millisecond
)

// startWorkers starts a goroutine for each task that can start now.
func (s *Scheduler) startWorkers(now time.Time) {
	for {
		t := s.startNext(now)
		if t == nil {
			return
		}
		go s.work(t)
	}
}

// startNext marks the next task that can start as running, and returns it. It returns nil if there is none, or no free slot.
func (s *Scheduler) startNext(now time.Time) *Task {
	if s.collection == 0 || !now.Before(s.deadline) || s.slotsInUse(now) >= slotCount {
		return nil
	}
	for !s.ready.isEmpty() {
		t := s.ready.pop()
		lane := t.settings.Lane
		switch {
		case lane != nil && lane.holder != nil:
			lane.waiting.push(t)
		case !s.mayPass(t, now):
			t.settings.Gate.waiting.push(t)
			s.wakeLane(lane)
		default:
			t.due = false
			s.start(t, now)
			return t
		}
	}
	return nil
}

func (s *Scheduler) slotsInUse(now time.Time) int {
	count := 0
	for _, t := range s.running {
		if now.Sub(t.startedAt) < slowAfter && t.startedWith.Access != Sample {
			count++
		}
	}
	return count
}

func (s *Scheduler) start(t *Task, now time.Time) {
	t.running = true
	t.urgent = false
	t.woken = false
	t.startedWith = t.settings
	t.startedAt = now
	t.startedIn = s.collection
	t.lastStart = s.tick()
	if lane := t.settings.Lane; lane != nil {
		lane.holder = t
	}
	s.running = append(s.running, t)
}

// work runs one task after another, so that a collection of quick reads needs few goroutines.
func (s *Scheduler) work(t *Task) {
	defer func() {
		if t != nil { // The job has called runtime.Goexit, so this goroutine cannot take another.
			s.finish(t, Failed, false)
		}
	}()
	for t != nil {
		t = s.finish(t, t.job.Run(), true)
	}
}

// finish notes the end of a read, and starts what can start now. If the caller wants another task to run, it returns one or nil.
func (s *Scheduler) finish(t *Task, outcome Outcome, wantsNext bool) (next *Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.running = slices.DeleteFunc(s.running, func(other *Task) bool { return other == t })
	t.running = false
	t.finishedIn = s.collection
	t.took = now.Sub(t.startedAt)
	if outcome != Skipped {
		t.failedLate = outcome == Failed && t.took >= s.timeout
	}
	if outcome != Skipped && !t.woken {
		t.restsUntil = t.startedAt.Add(t.startedWith.Interval)
	}

	if t.due {
		s.ready.push(t)
	}
	if !t.failedLate {
		for _, child := range t.children {
			if !now.Before(child.restsUntil) {
				s.makeDue(child)
			}
		}
	}
	s.updateGate(t, outcome)
	if lane := t.startedWith.Lane; lane != nil {
		lane.holder = nil
		s.wakeLane(lane)
	}

	if wantsNext {
		next = s.startNext(now)
	}
	s.startWorkers(now)
	if s.collection != 0 && s.isIdle(now) {
		select {
		case s.idle <- struct{}{}:
		default:
		}
	}
	return next
}

// TryRun runs a task that is in no tree on the caller's goroutine, during a collection or between two. It does so only
// if the task's lane is free and its gate open, and reports whether it did. It is for tasks whose Access is [Sample].
func (s *Scheduler) TryRun(t *Task) bool {
	if !s.tryStart(t) {
		return false
	}
	outcome := Failed
	defer func() { s.finish(t, outcome, false) }()
	outcome = t.job.Run()
	return true
}

func (s *Scheduler) tryStart(t *Task) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	lane := t.settings.Lane
	if t.running || lane != nil && lane.holder != nil || !s.mayPass(t, now) {
		return false
	}
	s.start(t, now)
	return true
}
