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
	return e.PeakPeriod > 0 && !e.OneShot && !host.Of(e.Host).IsRecording()
}

// sampling is the state of one source that has asked to be sampled. The engine's lock guards the fields that change.
type sampling struct {
	node   *node
	source *Source
	task   *schedule.Task

	active  bool
	running bool
	// closesSource is set if the source was to be closed while a sample was running.
	closesSource bool
	failures     int // in a row
}

// setSampling starts or stops the sampling of n's source, as its read has asked.
func (n *node) setSampling(wanted bool) {
	if wanted && n.sampling == nil && n.source.Sample != nil && n.engine.env.Samples() {
		n.sampling = &sampling{node: n, source: n.source}
		n.sampling.task = schedule.NewTask(n.sampling, schedule.Settings{Gate: n.source.Schedule.Gate, Access: schedule.Sample})
	}
	switch {
	case n.sampling == nil:
	case wanted:
		n.sampling.start()
	default:
		n.sampling.stop()
	}
}

func (s *sampling) start() {
	if s.active {
		return
	}
	s.active = true
	s.failures = 0
	e := s.node.engine
	gate := s.source.Schedule.Gate
	if _, hasGoroutine := e.sampled[gate]; !hasGoroutine {
		go e.sampleDevice(gate)
	}
	e.sampled[gate] = append(e.sampled[gate], s)
}

func (s *sampling) stop() {
	if !s.active {
		return
	}
	s.active = false
	// The device's entry stays even if it is empty, until its goroutine has seen that.
	e := s.node.engine
	gate := s.source.Schedule.Gate
	e.sampled[gate] = slices.DeleteFunc(e.sampled[gate], func(other *sampling) bool { return other == s })
}

// sampleDevice samples the sources behind one gate, one after another, until there are none. Each device has a goroutine
// of its own, so that one that hangs holds up no other.
func (e *Engine) sampleDevice(gate *schedule.Gate) {
	timer := time.NewTimer(e.untilNextPeriod(0))
	defer timer.Stop()
	var tasks []*schedule.Task
	for {
		select {
		case <-timer.C:
		case <-e.closing:
		}
		tasks = e.sampleTasks(gate, tasks[:0])
		if len(tasks) == 0 {
			return
		}
		began := time.Now()
		for _, task := range tasks {
			// If the gate is closed, the next sample covers this one's time too.
			e.scheduler.TryRun(task)
		}
		// A slow firmware is left alone for half of the time. But a long hang must not cost as long again once it has ended.
		pause := min(time.Since(began), e.env.ReadTimeout)
		timer.Reset(e.untilNextPeriod(pause))
	}
}

// untilNextPeriod returns how long it is until the first period that begins after a pause. All devices have the same
// periods, so that the process wakes up once for all of them.
func (e *Engine) untilNextPeriod(pause time.Duration) time.Duration {
	period := e.env.PeakPeriod
	return pause + period - (time.Since(e.createdAt)+pause)%period
}

// sampleTasks appends the tasks behind a gate. If there are none, the caller must end.
func (e *Engine) sampleTasks(gate *schedule.Gate, tasks []*schedule.Task) []*schedule.Task {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || len(e.sampled[gate]) == 0 {
		delete(e.sampled, gate)
		return nil
	}
	for _, s := range e.sampled[gate] {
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
	s.running = s.active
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
		s.stop()
	}
	return schedule.Failed
}
