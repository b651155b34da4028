// Package fault gives every failure a kind, a subject and, where one is known, a remedy.
package fault

import (
	"errors"
	"fmt"
)

// Error is the failure to read one thing.
type Error struct {
	// Kind is ErrAbsent, ErrForbidden or ErrMalformed, or nil if none of them fits.
	Kind error
	// Subject is the same each time that the same thing fails, so that the failure can be reported once.
	Subject string
	Cause   error
	Remedy  string
	// BackedOff means that the failure is remembered from an earlier attempt, and nothing was read this time.
	BackedOff bool
}

func (e *Error) Error() string {
	message := e.Subject + ": " + e.Cause.Error()
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	return message
}

func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return e.Kind != nil && target == e.Kind }

// WithRemedy returns a copy that says what to do.
func (e *Error) WithRemedy(remedy string) *Error {
	advised := *e
	advised.Remedy = remedy
	return &advised
}

// Wrap names the subject of a failure.
func Wrap(subject string, cause error) *Error {
	return &Error{Kind: KindOf(cause), Subject: subject, Cause: cause}
}

// Absent says why something does not exist and how to get it.
func Absent(subject, cause, remedy string) *Error {
	return &Error{Kind: ErrAbsent, Subject: subject, Cause: errors.New(cause), Remedy: remedy}
}

// Malformed quotes the start of a text that is not what was expected.
func Malformed(subject, expected, text string) *Error {
	return &Error{Kind: ErrMalformed, Subject: subject, Cause: fmt.Errorf("expected %s, found %.60q", expected, text)}
}

// Each calls visit for every error that was joined into err. It does not look inside an error that wraps another.
func Each(err error, visit func(error)) {
	if err == nil {
		return
	}
	several, ok := err.(joined)
	if !ok {
		visit(err)
		return
	}
	for _, part := range several.Unwrap() {
		Each(part, visit)
	}
}

// List gathers the failures of one read. Its length is limited, since every line of a file may be garbage.
type List []error

const maxListLength = 256

// Add appends err unless it is nil. A full list still takes one real failure, so that it is not mistaken for absent.
func (l *List) Add(err error) {
	switch {
	case err == nil:
	case len(*l) < maxListLength:
		*l = append(*l, err)
	case IsAbsent((*l)[maxListLength-1]) && !IsAbsent(err):
		(*l)[maxListLength-1] = err
	}
}

// Err joins the list into one error, which is nil if the list is empty.
func (l *List) Err() error { return errors.Join(*l...) }
