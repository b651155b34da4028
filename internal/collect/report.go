package collect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
)

const (
	// forgetAfter is how long a problem must stay away to be reported again.
	forgetAfter           = time.Hour
	maxRemembered         = 1 << 16
	maxMessages           = 10
	maxProblemsPerMessage = 3
)

// problemKey is the same each time the same thing fails in the same way.
type problemKey struct {
	subject   string
	errorType int
	absent    bool
}

// reporter makes the messages for the error handler, so that each problem is reported once. The zero value is ready to use.
type reporter struct{ lastSeen map[problemKey]time.Time }

// newMessages returns a message for each reader that has new problems, and one for all that the deadline has cut off.
func (r *reporter) newMessages(readers []*health, c *collection, now time.Time) []error {
	var messages []error
	var cutOff []string
	for _, h := range readers {
		if problems := r.newProblems(h, now); len(problems) > 0 {
			messages = append(messages, summarise(problems))
		}
		if h.cutOff != "" {
			cutOff = append(cutOff, h.cutOff)
		}
	}
	if more := len(messages) - maxMessages; more > 0 {
		messages = append(messages[:maxMessages], fmt.Errorf("otelrdma: %d more devices have problems; 'otelrdma doctor' lists them", more))
	}
	// Which sources the deadline meets changes from one collection to the next, so they are all one problem.
	if len(cutOff) > 0 && r.isNew(problemKey{errorType: errorType(errCutOff)}, now) {
		messages = append(messages, cutOffMessage(cutOff, c.limit))
	}
	maps.DeleteFunc(r.lastSeen, func(_ problemKey, seen time.Time) bool { return now.Sub(seen) > forgetAfter })
	return messages
}

func (r *reporter) newProblems(h *health, now time.Time) []error {
	var problems []error
	for _, problem := range h.problems {
		if errors.Is(problem, errCutOff) {
			continue
		}
		key := problemKey{
			subject:   cmp.Or(subjectOf(problem), string(h.family)+h.device),
			errorType: errorType(problem),
			absent:    fault.IsAbsent(problem),
		}
		if r.isNew(key, now) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// isNew notes that a problem is there, and reports whether it is to be reported. When the memory
// for that is full, further problems are not, as they would then be reported at every collection.
func (r *reporter) isNew(key problemKey, now time.Time) bool {
	_, known := r.lastSeen[key]
	if !known && len(r.lastSeen) >= maxRemembered {
		return false
	}
	if r.lastSeen == nil {
		r.lastSeen = map[problemKey]time.Time{}
	}
	r.lastSeen[key] = now
	return !known
}

// summarise makes one line of a reader's problems.
func summarise(problems []error) error {
	// Failures go before mere absences, or a message that is cut short could pass for one of absence.
	failures := slices.DeleteFunc(slices.Clone(problems), fault.IsAbsent)
	absences := slices.DeleteFunc(problems, func(problem error) bool { return !fault.IsAbsent(problem) })
	problems = slices.Concat(failures, absences)

	shown := problems[:min(len(problems), maxProblemsPerMessage)]
	message := fmt.Errorf("otelrdma: %w", shown[0])
	for _, problem := range shown[1:] {
		message = fmt.Errorf("%w | %w", message, problem)
	}
	if more := len(problems) - len(shown); more > 0 {
		message = fmt.Errorf("%w | and %d more", message, more)
	}
	return message
}

func cutOffMessage(names []string, limit time.Duration) error {
	shown := names[:min(len(names), maxProblemsPerMessage)]
	subject := "read of " + strings.Join(shown, ", ")
	if more := len(names) - len(shown); more > 0 {
		subject += fmt.Sprintf(" and %d more", more)
	}
	cause := fmt.Errorf("%w of %v", errCutOff, max(limit, 0).Round(time.Millisecond))
	return fmt.Errorf("otelrdma: %w", &fault.Error{Subject: subject, Cause: cause, Remedy: cutOffRemedy})
}

// deliver gives the messages to the user's handler. If that panics, the collection still has to return its points.
func deliver(handler func(error), messages []error) {
	defer func() { _ = recover() }()
	for _, message := range messages {
		handler(message)
	}
}
