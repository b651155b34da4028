package fault

import (
	"errors"
	"io/fs"
	"syscall"
)

// The kinds of failure. Package readers exports them.
var (
	ErrAbsent    = errors.New("absent")
	ErrForbidden = errors.New("forbidden")
	ErrMalformed = errors.New("malformed")
)

var kindsOfCauses = []struct{ cause, kind error }{
	{ErrAbsent, ErrAbsent},
	{ErrForbidden, ErrForbidden},
	{ErrMalformed, ErrMalformed},
	{fs.ErrNotExist, ErrAbsent},
	{syscall.ENOTDIR, ErrAbsent},
	{syscall.ENODEV, ErrAbsent},
	{fs.ErrPermission, ErrForbidden},
}

// joined is an error with several parts, such as errors.Join makes.
type joined interface{ Unwrap() []error }

// KindOf returns the kind of err, or nil if none fits.
//
// An error with several parts is absent only if all of them are, because callers ignore what is absent. Otherwise it
// is forbidden if any part is, or else malformed if any part is.
func KindOf(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		switch inner := inner.(type) { //nolint:errorlint // The loop does the unwrapping.
		case *Error:
			if inner.Kind != nil {
				return inner.Kind
			}
		case joined:
			return kindOfParts(inner.Unwrap())
		}
	}
	for _, known := range kindsOfCauses {
		if errors.Is(err, known.cause) {
			return known.kind
		}
	}
	return nil
}

func kindOfParts(parts []error) error {
	var absent, malformed int
	for _, part := range parts {
		kind := KindOf(part)
		switch {
		case errors.Is(kind, ErrForbidden):
			return ErrForbidden
		case errors.Is(kind, ErrMalformed):
			malformed++
		case errors.Is(kind, ErrAbsent):
			absent++
		}
	}
	switch {
	case malformed > 0:
		return ErrMalformed
	case absent > 0 && absent == len(parts):
		return ErrAbsent
	}
	return nil
}

// IsAbsent reports whether all that err says is that things do not exist.
func IsAbsent(err error) bool { return err != nil && errors.Is(KindOf(err), ErrAbsent) }

// IsRefusal reports whether err is one of the errors in which a failed firmware command ends.
func IsRefusal(err error) bool {
	return errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ETIMEDOUT) || errors.Is(err, syscall.ENXIO)
}
