// Package fault gives every failure a kind, a subject and, where one is known, a remedy.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// The kinds of failure. Package readers exports them.
var (
	ErrAbsent    = errors.New("absent")
	ErrForbidden = errors.New("forbidden")
	ErrMalformed = errors.New("malformed")
)

// Error is the failure to read one thing.
type Error struct {
	Kind      error  // one of the kinds, or nil if none fits
	Subject   string // the same each time the same thing fails, so that it is reported once
	Cause     error
	Remedy    string
	BackedOff bool // remembered from an earlier attempt; nothing was read this time
}

func (e *Error) Error() string {
	message := e.Subject + ": " + e.Cause.Error()
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	return message
}

func (e *Error) Unwrap() error { return e.Cause }

// Is matches the error's kind.
func (e *Error) Is(target error) bool { return e.Kind != nil && target == e.Kind }

// WithRemedy returns a copy that says what to do.
func (e *Error) WithRemedy(remedy string) *Error {
	advised := *e
	advised.Remedy = remedy
	return &advised
}

var kinds = []struct{ cause, kind error }{
	{ErrAbsent, ErrAbsent},
	{ErrForbidden, ErrForbidden},
	{ErrMalformed, ErrMalformed},
	{fs.ErrNotExist, ErrAbsent},
	{syscall.ENOTDIR, ErrAbsent},
	{syscall.ENODEV, ErrAbsent},
	{fs.ErrPermission, ErrForbidden},
}

// KindOf returns the kind of err, or nil.
func KindOf(err error) error {
	for _, k := range kinds {
		if errors.Is(err, k.cause) {
			return k.kind
		}
	}
	return nil
}

// IsAbsent reports whether err says that something does not exist.
func IsAbsent(err error) bool { return err != nil && errors.Is(KindOf(err), ErrAbsent) }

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

// Each calls visit for every error that was joined into err.
func Each(err error, visit func(error)) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			Each(part, visit)
		}
	} else if err != nil {
		visit(err)
	}
}

// List gathers the failures of one read. It stops growing early, as a file may be garbage throughout.
type List []error

// Add appends err unless it is nil.
func (l *List) Add(err error) {
	const most = 256
	if err != nil && len(*l) < most {
		*l = append(*l, err)
	}
}

// Err joins the list.
func (l *List) Err() error { return errors.Join(*l...) }
