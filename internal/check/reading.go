package check

import (
	"cmp"
	"errors"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// Readable is the check that says what the others could not see, in whichever family. The metric does not have it,
// because the agent reads much that no check looks at, and rdma.reader.* says how that went.
var Readable = Check{Name: "readable", Now: reportUnread, OnlyInCommand: true}

const seeDoctor = "run 'otelrdma doctor'"

func reportUnread(s *Snapshot, r Reporter) {
	for _, status := range s.Statuses {
		at := Place{Device: status.Device}
		if status.Unanswered || s.IsVirtual(at) {
			continue // A device that does not answer has a check of its own.
		}
		for _, problem := range status.Problems {
			if !fault.IsAbsent(problem) {
				r.Report(statusOf(problem, status), at, remedyOf(problem, status), "%s", fault.WithoutRemedy(problem))
			}
		}
		if status.CutOff {
			r.Report(Unknown, at, raiseTimeout, "not all of the family %s was read in time", status.Family)
		}
	}
	for _, port := range s.Ports {
		if port.Physical && port.State == rdma.StateUnknown && !s.lacks(semconv.PortState) {
			r.Report(Unknown, port.Place, seeDoctor, "its state is missing, or is none that is known")
		}
	}
}

const raiseTimeout = "raise --timeout; if that does not help, " + seeDoctor

// statusOf only warns of a single value that the device refuses, because some healthy cards always refuse a few.
func statusOf(problem error, status collect.Status) Status {
	if status.Up && !status.CutOff && fault.KindOf(problem) == nil {
		return Warning
	}
	return Unknown
}

func remedyOf(problem error, status collect.Status) string {
	if status.CutOff && !errors.Is(problem, fault.ErrForbidden) && !errors.Is(problem, fault.ErrMalformed) {
		return raiseTimeout
	}
	return cmp.Or(fault.Remedy(problem), seeDoctor)
}
