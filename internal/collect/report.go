package collect

import (
	"errors"
	"fmt"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
)

const (
	forgetAfter    = time.Hour // without recurring, after which a problem is news again
	mostRemembered = 1 << 16
	mostMessages   = 10 // a collection
	mostPerMessage = 3
)

type problemKey struct {
	subject string
	kind    int
	absent  bool
}

// reporter tells of each problem once.
type reporter struct{ lastSeen map[problemKey]time.Time }

// news returns a message for each family and device that has new problems.
func (r *reporter) news(healths []*health, now time.Time) []error {
	var messages []error
	for _, h := range healths {
		var fresh []error
		for _, problem := range h.problems {
			key := problemKey{string(h.family) + h.device, errorType(problem), fault.IsAbsent(problem)}
			if failure, ok := errors.AsType[*fault.Error](problem); ok {
				key.subject = failure.Subject
			}
			_, known := r.lastSeen[key]
			if known || len(r.lastSeen) < mostRemembered {
				r.lastSeen[key] = now
				if !known {
					fresh = append(fresh, problem)
				}
			}
		}
		if len(fresh) > 0 {
			messages = append(messages, summarise(fresh))
		}
	}
	for key, seen := range r.lastSeen {
		if now.Sub(seen) > forgetAfter {
			delete(r.lastSeen, key)
		}
	}
	if more := len(messages) - mostMessages; more > 0 {
		messages = append(messages[:mostMessages], fmt.Errorf("otelrdma: %d more devices have problems; 'otelrdma doctor' lists them", more))
	}
	return messages
}

// summarise makes one line.
func summarise(problems []error) error {
	message := fmt.Errorf("otelrdma: %w", problems[0])
	for _, problem := range problems[1:min(len(problems), mostPerMessage)] {
		message = fmt.Errorf("%w | %w", message, problem)
	}
	if more := len(problems) - mostPerMessage; more > 0 {
		message = fmt.Errorf("%w | and %d more", message, more)
	}
	return message
}

// tell survives a handler that panics.
func tell(handler func(error), messages []error) {
	defer func() { _ = recover() }()
	for _, message := range messages {
		handler(message)
	}
}
