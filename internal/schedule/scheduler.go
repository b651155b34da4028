package schedule

import (
	"sync"
	"time"
)

// Scheduler runs a tree of tasks. It is safe for concurrent use. Between collections it starts nothing.
type Scheduler struct {
	timeout time.Duration
	// idle wakes Collect when there is nothing left to wait for.
	idle chan struct{}

	mu sync.Mutex
	// top is the parent of the tasks that have none. It never runs.
	top Task
	// ready has the due tasks that are not known to wait for a lane or a gate.
	ready   queue
	running []*Task
	ticks   uint64

	// collection is the number of the running collection, or 0.
	collection  uint64
	collections uint64
	deadline    time.Time
}

// New returns a Scheduler without tasks. The timeout is the time that a whole collection usually gets.
// It is the measure by which a read counts as stuck or late.
func New(timeout time.Duration) *Scheduler {
	return &Scheduler{timeout: timeout, idle: make(chan struct{}, 1)}
}

// SetChildren gives a task its children, or with a nil parent sets the tasks at the top. Earlier children that
// are left out are removed for good, with all below them. If one of those is running, it keeps its lane until it returns.
func (s *Scheduler) SetChildren(parent *Task, children []*Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if parent == nil {
		parent = &s.top
	}
	call := s.tick()
	for _, child := range children {
		child.named = call
		if child.created == 0 {
			child.created = s.tick()
		}
	}
	for _, old := range parent.children {
		if old.named != call {
			s.remove(old)
		}
	}
	parent.children = children
}

func (s *Scheduler) remove(t *Task) {
	for _, child := range t.children {
		s.remove(child)
	}
	t.children = nil
	t.removed = true
	t.due = false
	if t.queue != nil {
		t.queue.remove(t)
		s.wakeLane(t.settings.Lane) // The task may have been the one that was woken to take it.
	}
}

// Change gives a task other settings, from its next start on. It also ends the task's rest.
func (s *Scheduler) Change(t *Task, settings Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldLane := t.settings.Lane
	t.settings = settings
	t.wake()
	s.requeue(t)
	s.wakeLane(oldLane) // The task may have been the one that was woken to take it.
}

// Wake ends a task's rest, so that it is due once its parent next answers.
func (s *Scheduler) Wake(t *Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.wake()
}

func (t *Task) wake() {
	t.restsUntil = time.Time{}
	t.woken = true
}

// requeue gives a queued task its right place, after something that decides that has changed.
func (s *Scheduler) requeue(t *Task) {
	if t.queue != nil {
		t.queue.remove(t)
		s.ready.push(t)
	}
}

// Repeat makes a task due again, although its parent has not answered. It is for a job that has found out
// something that another job has use for at once.
func (s *Scheduler) Repeat(t *Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.makeDue(t)
}

func (s *Scheduler) makeDue(t *Task) {
	if t.due || t.removed {
		return
	}
	t.due = true
	if !t.running {
		s.ready.push(t)
	}
}

func (s *Scheduler) tick() uint64 {
	s.ticks++
	return s.ticks
}
