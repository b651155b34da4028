package nodecheck

import (
	"errors"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// reviewFilters returns a note that names the checks whose metrics the user has excluded, so that none is missing in silence.
//
// The agent and the command often share their settings. Somebody who has excluded the state of ports, but not their
// whole family, may only have wanted fewer series. A host whose ports nobody has looked at must not pass then.
func reviewFilters(table check.Table, config *collect.Config) ([]check.Finding, error) {
	isRead := func(name string) bool { return config.Reads(collect.Named(name)) }
	var leftOut []string
	anyIsLeft := false
	for _, c := range table {
		if slices.ContainsFunc(c.Needs, func(name string) bool { return !isRead(name) }) {
			leftOut = append(leftOut, c.Name)
		} else if len(c.Needs) > 0 {
			anyIsLeft = true
		}
	}
	leavesOutPorts := slices.Contains(leftOut, check.NoActivePort)
	switch {
	case !anyIsLeft:
		return nil, errors.New("the filters for families and metrics leave nothing to check")
	case leavesOutPorts && config.Expected.IsSet():
		return nil, errors.New("something is expected of the ports, but the filters for families and metrics leave those out")
	case len(leftOut) == 0:
		return nil, nil
	}
	note := check.Finding{
		Check:   "filters",
		Status:  check.OK,
		Message: "the filters leave out the checks " + strings.Join(leftOut, ", "),
		Remedy:  "nothing, if that is meant",
	}
	if leavesOutPorts && config.Families.Allows(string(semconv.FamilyPort)) {
		note.Status = check.Unknown
		note.Remedy = "do not exclude " + strings.Join(check.PortMetrics, ", ") + "; to check no ports, exclude the family port"
	}
	return []check.Finding{note}, nil
}
