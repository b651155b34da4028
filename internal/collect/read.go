package collect

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
)

// Run implements schedule.Job. It reads without the engine's lock, and then takes the result in as one step.
func (n *node) Run() (outcome schedule.Outcome) {
	if !n.beginRead() {
		return schedule.Skipped
	}
	began := time.Now()
	var err error
	returned := false
	defer func() {
		reason := recover() // It is nil if the source has called runtime.Goexit.
		if !returned {
			err = panicError(n.source, reason)
			n.out.reset() // What the source has reported so far cannot be trusted.
		}
		outcome = n.endRead(err, began)
	}()
	n.out.reset()
	err = n.source.Read(&n.out)
	returned = true
	return outcome
}

func panicError(source *Source, reason any) error {
	return fault.Wrap(source.name(), fmt.Errorf("%w: %v", errPanic, reason))
}

// beginRead reports false if the node was removed after the scheduler had started it.
func (n *node) beginRead() bool {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	if n.removed {
		return false
	}
	if n.replacement != nil {
		n.closeSource()
		n.source = n.replacement
		n.replacement = nil
	}
	n.reading = true
	return true
}

// endRead takes in what the read has reported and returned.
func (n *node) endRead(err error, began time.Time) schedule.Outcome {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	now := time.Now()
	n.reading = false
	if n.removed {
		n.closeSource()
		return schedule.Skipped
	}
	n.health.spent += now.Sub(began)
	out := &n.out
	if out.deferred {
		return schedule.Skipped
	}
	n.setSampling(out.keepsSampling)

	absent := fault.IsAbsent(err)
	if !absent {
		out.Fail(err)
	}
	if err == nil && len(out.failures) > 0 && out.batch.Len() == 0 {
		err = out.failures[0] // All of its parts have failed.
	}
	n.noteResult(err, now)
	n.table.Apply(&out.batch, series.Read{Time: now, Identity: n.source.Identity, Origin: n.source.Origin, Failed: err != nil && !absent})

	// If the listing has failed and named no child, the old ones may well be there still.
	listed := err == nil && !out.batch.ListingFailed()
	if listed || absent || len(out.children) > 0 {
		n.setChildren(out.children)
	}
	if out.repeatsParent && n.parent.task != nil {
		n.engine.scheduler.Repeat(n.parent.task)
	}
	return n.outcome(now.Sub(began))
}

func (n *node) noteResult(err error, now time.Time) {
	n.failure = err
	if err == nil {
		n.readAt = now
	}
	n.problems = append(n.problems[:0], n.out.failures...)
	n.problems = append(n.problems, n.out.notes...)
	for _, failure := range n.out.failures {
		if !isBackedOff(failure) {
			n.health.countError(failure)
		}
	}
}

// outcome tells the scheduler what the read has shown about its device.
func (n *node) outcome(took time.Duration) schedule.Outcome {
	var failed, backedOff []string
	for _, failure := range n.out.failures {
		if isBackedOff(failure) {
			backedOff = append(backedOff, subjectOf(failure))
		} else if fault.KindOf(failure) == nil { // An answer that is forbidden or malformed is still an answer.
			failed = append(failed, subjectOf(failure))
		}
	}
	if len(failed) > 0 && took >= n.engine.env.ReadTimeout {
		n.lateFailures = failed
		return schedule.Failed
	}
	// A read is quick once the files that timed out have backed off, and that must not pass for a recovery.
	if slices.ContainsFunc(backedOff, func(subject string) bool { return slices.Contains(n.lateFailures, subject) }) {
		return schedule.Skipped
	}
	n.lateFailures = nil
	switch {
	case len(failed) > 0:
		return schedule.Failed
	case len(backedOff) > 0 && n.out.batch.Len() == 0:
		return schedule.Skipped
	}
	return schedule.Answered
}

// subjectOf returns what has failed, or "" if the error does not say.
func subjectOf(err error) string {
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		return failure.Subject
	}
	return ""
}
