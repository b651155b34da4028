package checks

import (
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
)

func checkExpectedPorts(s *check.Snapshot, r check.Reporter) {
	expected := s.Env.Expected
	found := s.CountMeeting(expected)
	if found >= expected.Ports {
		return
	}
	count := fmt.Sprintf("%d of %d expected ports are active", found, expected.Ports)
	if expected.Speed > 0 {
		count += " at " + collect.FormatSpeed(expected.Speed)
	}

	lacksSpeed := func(p *check.Port) bool { return expected.Speed > 0 && p.IsActive() && p.Speed == 0 }
	if !s.Complete || found+countPorts(s, lacksSpeed) >= expected.Ports {
		r.Report(check.Unknown, check.Place{}, "run 'otelrdma doctor'", "%s, but not every port could be read", count)
		return
	}
	missing := missingPorts(s, expected.Ports-found)
	for _, p := range missing {
		reason, remedy := explainDown(s, p)
		r.Report(check.Failed, p.Place, remedy, "is down%s, so only %s", reason, count)
	}
	if len(missing) == 0 {
		r.Report(check.Failed, check.Place{},
			"compare 'otelrdma show --metrics rdma.port.state,rdma.port.speed' with a healthy host; if an adapter is missing, see lspci and the kernel's log",
			"only %s", count)
	}
}

// missingPorts chooses, of the ports that are down, those to blame for a shortfall of count ports. It tries several
// rules, and takes the first that gives just that number. If none does it returns nil, since it might otherwise blame
// a port that never had a cable.
func missingPorts(s *check.Snapshot, count int) []*check.Port {
	downPorts := func(isSuspect predicate) []*check.Port {
		return slices.Collect(portsWhere(s, func(p *check.Port) bool { return p.IsDown() && isSuspect(p) && !kindOf(s, p).isManagement(s) }))
	}
	// There can be more of these than are missing, if ports of other kinds make up for some.
	if dead := downPorts(func(p *check.Port) bool { return isDeadCardOfFabric(s, p) }); len(dead) >= count {
		return dead
	}
	for _, isSuspect := range []predicate{
		func(p *check.Port) bool { return isUnusuallyDown(s, p) },
		func(*check.Port) bool { return true },
		isFirstOfCard,
	} {
		if suspects := downPorts(isSuspect); len(suspects) == count {
			return suspects
		}
	}
	return nil
}
