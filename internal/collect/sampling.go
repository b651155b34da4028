package collect

import (
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
)

// This file calls the sources' Sample functions. It is all that runs between collections, and only with a PeakPeriod.

// maxSampleFailures is how many samples in a row may fail before a source is left alone until its next read. One failure
// is worth another try, but a driver may log a line for each.
const maxSampleFailures = 2

// Samples reports whether the sources that ask for it are sampled. The moments of a recording are too far apart for
// that, and a command that reads once would not wait for any.
func (e *Env) Samples() bool {
	_, isRecording := host.Of(e.Host).Kernel().(host.Player)
	return e.PeakPeriod > 0 && !e.OneShot && !isRecording
}

// sampling is the state of one source that is being sampled. The engine's lock guards the fields that change.
type sampling struct {
	node   *node
	source *Source
	task   *schedule.Task

	running bool
	stopped bool
	// closesSource is set if the source was to be closed while a sample was running.
	closesSource bool
	failures     int // in a row
}

// setSampling starts or stops the sampling of n's source, as its read has asked.
func (n *node) setSampling(wanted bool) {
	if !wanted {
		n.stopSampling()
		return
	}
	if n.sampling != nil || n.source.Sample == nil || !n.engine.env.Samples() {
		return
	}
	s := &sampling{node: n, source: n.source}
	lane := n.source.Schedule.Lane
	s.task = schedule.NewTask(s, schedule.Settings{Lane: lane, Gate: n.source.Schedule.Gate, Access: schedule.Sample})
	n.sampling = s

	e := n.engine
	if _, hasGoroutine := e.sampled[lane]; !hasGoroutine {
		go e.sampleLane(lane)
	}
	e.sampled[lane] = append(e.sampled[lane], s)
}

func (n *node) stopSampling() {
	s := n.sampling
	if s == nil {
		return
	}
	s.stopped = true
	n.sampling = nil
	// The lane's entry stays even if it is empty, until its goroutine has seen that.
	lane := s.source.Schedule.Lane
	n.engine.sampled[lane] = slices.DeleteFunc(n.engine.sampled[lane], func(other *sampling) bool { return other == s })
}

// sampleLane samples the sources of one lane, one after another, until there are none. Each lane has a goroutine of its
// own, so that a device that hangs holds up no other.
func (e *Engine) sampleLane(lane *schedule.Lane) {
	period := e.env.PeakPeriod
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var tasks []*schedule.Task
	var restsUntil time.Time
	for {
		select {
		case <-ticker.C:
		case <-e.closing:
		}
		tasks = e.sampleTasks(lane, tasks[:0])
		if len(tasks) == 0 {
			return
		}
		began := time.Now()
		if began.Before(restsUntil) {
			continue
		}
		for _, task := range tasks {
			// If the lane is busy or the device does not answer, the next sample covers this one's time too.
			e.scheduler.TryRun(task)
		}
		// However slow a firmware is, we leave it alone for half of the time.
		restsUntil = time.Now().Add(time.Since(began))
	}
}

// sampleTasks appends the lane's tasks. If there are none, the caller must end.
func (e *Engine) sampleTasks(lane *schedule.Lane, tasks []*schedule.Task) []*schedule.Task {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || len(e.sampled[lane]) == 0 {
		delete(e.sampled, lane)
		return nil
	}
	for _, s := range e.sampled[lane] {
		tasks = append(tasks, s.task)
	}
	return tasks
}

// Name implements schedule.Job.
func (s *sampling) Name() string { return s.source.name() }

// Run implements schedule.Job.
func (s *sampling) Run() (outcome schedule.Outcome) {
	if !s.begin() {
		return schedule.Skipped
	}
	began := time.Now()
	var err error
	defer func() {
		if reason := recover(); reason != nil {
			err = panicError(s.source, reason)
		}
		outcome = s.end(err, time.Since(began))
	}()
	err = s.source.Sample()
	return outcome
}

// begin reports false if the sampling was stopped after the scheduler had started the task.
func (s *sampling) begin() bool {
	s.node.engine.mu.Lock()
	defer s.node.engine.mu.Unlock()
	s.running = !s.stopped
	return s.running
}

func (s *sampling) end(err error, took time.Duration) schedule.Outcome {
	n := s.node
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	s.running = false
	if s.closesSource {
		n.close(s.source)
		return schedule.Skipped
	}
	n.health.spent += took
	if err == nil {
		s.failures = 0
		return schedule.Answered
	}

	// A device that is gone is no failure. The next collection ends its series.
	if !fault.IsAbsent(err) && !isBackedOff(err) {
		n.health.countError(err)
		n.sampleFailure = err
	}
	s.failures++
	if s.failures >= maxSampleFailures {
		n.stopSampling()
	}
	return schedule.Failed
}
