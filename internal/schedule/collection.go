package schedule

import (
	"context"
	"time"
)

// backgroundShare is the part of the timeout for which a collection waits for a background read: one eighth.
const backgroundShare = 8

// Collect runs the tasks that are due, until none is left, the deadline comes or ctx ends. Reads that are still
// running then go on. Afterwards [Scheduler.Standing] says how each task fared. Only one Collect may run at a time.
func (s *Scheduler) Collect(ctx context.Context, deadline time.Time) {
	s.begin(deadline)
	defer s.end()

	timer := time.NewTimer(s.timeout)
	defer timer.Stop()
	for ctx.Err() == nil {
		pause, done := s.advance()
		if done {
			return
		}
		timer.Reset(pause)
		select {
		case <-s.idle:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

func (s *Scheduler) begin(deadline time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.collections++
	s.collection = s.collections
	s.deadline = deadline
	for _, t := range s.top.children {
		s.makeDue(t)
	}
}

func (s *Scheduler) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.assess(&s.top, Standing{State: Fresh}, s.isIdle(now) && now.Before(s.deadline), now)
	s.collection = 0
}

// advance starts what can start. It reports whether the collection is done, or else how soon time alone can change
// something: a read gives up its slot, or is no longer waited for.
func (s *Scheduler) advance() (pause time.Duration, done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.startWorkers(now)
	if s.isIdle(now) || !now.Before(s.deadline) {
		return 0, true
	}
	// The first two bounds are for the reads that will start during the pause.
	pause = min(slowAfter, s.timeout/backgroundShare, s.deadline.Sub(now))
	for _, t := range s.running {
		age := now.Sub(t.startedAt)
		for _, limit := range []time.Duration{slowAfter, s.waitLimit(t)} {
			if age < limit {
				pause = min(pause, limit-age)
			}
		}
	}
	return pause, false
}

// isIdle reports whether the collection has nothing left to start or to wait for.
func (s *Scheduler) isIdle(now time.Time) bool {
	for _, t := range s.running {
		if now.Sub(t.startedAt) < s.waitLimit(t) && t.isAwaited(now) {
			return false
		}
	}
	return s.ready.isEmpty()
}

// isAwaited reports whether a collection has any use for the end of a running read. With enough devices some sample is
// always running, so to wait for them all would take until the deadline.
func (t *Task) isAwaited(now time.Time) bool {
	settings := t.startedWith
	if settings.Access != Sample {
		return true
	}
	return settings.Gate != nil && !settings.Gate.waiting.isEmpty() && now.Sub(t.startedAt) >= slowAfter
}

// waitLimit returns the age up to which collections wait for a running read. So a read that hangs delays one collection, not each.
func (s *Scheduler) waitLimit(t *Task) time.Duration {
	if !t.startedWith.Background {
		return s.timeout
	}
	limit := s.timeout / backgroundShare
	if t.took > limit {
		return 0 // It was too slow the last time, and would most likely be so again.
	}
	return limit
}
