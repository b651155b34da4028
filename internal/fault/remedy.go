package fault

import (
	"errors"
	"strings"
)

// These are the remedies for a failure that brings none of its own.
const (
	malformedRemedy = "if the kernel wrote this, please report it with 'otelrdma record --redact'"
	forbiddenRemedy = "check the process's user, seccomp filter and security module"
)

// Remedy returns what to do about err, or "" if nothing is known.
//
// For an error with several parts, it is the first remedy that a part has. The parts that are only absent are passed
// over if there is a real failure, since advice about them would not end it.
func Remedy(err error) string {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		switch inner := inner.(type) { //nolint:errorlint // The loop does the unwrapping.
		case *Error:
			if inner.Remedy != "" {
				return inner.Remedy
			}
			// A refusal to load eBPF programs names the missing privilege in its own message.
			if strings.HasPrefix(inner.Subject, "eBPF") && errors.Is(KindOf(inner), ErrForbidden) {
				return ""
			}
		case joined:
			return remedyOfParts(inner.Unwrap(), IsAbsent(err))
		}
	}
	kind := KindOf(err)
	switch {
	case errors.Is(kind, ErrMalformed):
		return malformedRemedy
	case errors.Is(kind, ErrForbidden):
		return forbiddenRemedy
	}
	return ""
}

func remedyOfParts(parts []error, allAbsent bool) string {
	for _, part := range parts {
		if !allAbsent && IsAbsent(part) {
			continue
		}
		if remedy := Remedy(part); remedy != "" {
			return remedy
		}
	}
	return ""
}

// WithoutRemedy returns the error's message less its remedy, for an output that has that in a field of its own.
func WithoutRemedy(err error) string {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.WithRemedy("").Error()
	}
	return err.Error()
}
