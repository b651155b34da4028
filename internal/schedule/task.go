// Package schedule decides when each source is read. It knows no metric and no device: it sees a tree of tasks,
// any of which can be slow or can hang for ever.
//
// One rule orders the reads. A task is due once its parent has answered since the task last started, and the tasks
// at the top are due at the start of each collection. A due task is queued once, and stays queued from one
// collection to the next, so what a deadline cuts off is first in line the next time. A task with an
// Interval rests for that long after each read.
//
// A read that waits for firmware cannot be cancelled, and keeps its thread. Two things bound the harm of that: a
// [Lane] lets only one of its tasks run at a time, and a [Gate] keeps tasks away from a device that does not answer.
package schedule

import "time"

// Job is the work of a task.
type Job interface {
	// Run reads once. No lock of the Scheduler is held, so it may call the Scheduler's methods, but for Collect.
	Run() Outcome
	// Name says what is read, for messages. The Scheduler itself never calls it.
	Name() string
}

// Outcome is how a read went.
type Outcome int

const (
	// Answered means that the read got what it asked for.
	Answered Outcome = iota
	// Failed means that the device gave an error. A quick error still shows that the device is not stuck, so
	// the children are read. After one that took the whole timeout they are not.
	Failed
	// Skipped means that the read asked nothing, and so shows nothing new about the device.
	Skipped
)

// Rank orders the reads when there is not time for all.
type Rank int

// The ranks, from first to last.
const (
	First Rank = iota
	Second
	Last
	rankCount
)

// Settings say how a task is to be scheduled.
type Settings struct {
	Rank Rank
	// Lane is shared by tasks of which only one may run at a time. It may be nil.
	Lane *Lane
	// Gate is shared by the tasks that ask one device, and Access says how this one passes it. Gate may be nil.
	Gate   *Gate
	Access Access
	// WaitsForOthers says that the read takes a lock that something else than its device may hold. If it is stuck, the
	// device is not blamed.
	WaitsForOthers bool
	// Background means that a collection waits only briefly for the task. Its result serves a later collection.
	Background bool
	// Interval is how long the task rests after a read. It is not due meanwhile, whatever its parent does.
	Interval time.Duration
}

// Task is a Job's place in the tree. The Scheduler's lock guards its fields.
type Task struct {
	job      Job
	settings Settings
	children []*Task
	removed  bool
	// named is the number of the last call of SetChildren that had the task.
	named uint64

	// due stays set while the task is in a queue, or runs and has to run again.
	due bool
	// urgent gives it the first rank until its next start.
	urgent bool
	// queue is the one that holds the task, or nil. rank and position say where in it the task is.
	queue    *queue
	rank     Rank
	position int

	// created and lastStart are ticks of the Scheduler's counter. They order the queues.
	created   uint64
	lastStart uint64

	running bool
	// startedWith are the settings of the last start. They may have been changed since.
	startedWith Settings
	startedAt   time.Time
	// startedIn and finishedIn are numbers of collections, or 0 for the time between two.
	startedIn  uint64
	finishedIn uint64
	took       time.Duration
	failedLate bool
	// restsUntil is when its Interval ends. woken says that it was told to end its rest since it last started.
	restsUntil time.Time
	woken      bool

	standing Standing
}

// NewTask returns a task that is in no tree yet.
func NewTask(job Job, settings Settings) *Task {
	return &Task{job: job, settings: settings}
}

// Name returns the name of the task's job.
func (t *Task) Name() string { return t.job.Name() }

// waitedLonger reports whether t last started before other did. Tasks that have never run go by their age.
func (t *Task) waitedLonger(other *Task) bool {
	if t.lastStart != other.lastStart {
		return t.lastStart < other.lastStart
	}
	return t.created < other.created
}
