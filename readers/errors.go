package readers

import "github.com/otelrdma/otelrdma/internal/fault"

// These are the kinds of error. A driver's failure is of none of them.
//
// One error may hold several failures, and [errors.Is] reports whether any of them is of a kind. To decide whether
// an error can be ignored, use [IsAbsent].
var (
	// ErrAbsent means that the host does not have the thing: there is no such module, device or counter.
	ErrAbsent = fault.ErrAbsent
	// ErrForbidden means that the process lacks a privilege.
	ErrForbidden = fault.ErrForbidden
	// ErrMalformed means that an answer could not be understood.
	ErrMalformed = fault.ErrMalformed
)

// IsAbsent reports whether all that err says is that the host does not have something. It is false for nil, and for
// an error that also holds a real failure, however that was joined or wrapped.
func IsAbsent(err error) bool { return fault.IsAbsent(err) }

// Remedy returns what to do about err, in the words that "otelrdma doctor" prints, or "" if nothing is known.
// If err holds several failures, it returns the first remedy for a real one. The remedy for something that is absent
// is returned only if nothing else went wrong.
func Remedy(err error) string { return fault.Remedy(err) }
