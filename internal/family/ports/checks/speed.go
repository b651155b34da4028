package checks

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
)

const slowLinkRemedy = "reseat or replace its cable and module, and compare the settings of the switch's port with the others'"

// hasSpeed is false for a port that is down, although InfiniBand gives that a speed too.
func hasSpeed(p *check.Port) bool { return p.IsActive() && p.Speed > 0 }

func checkSpeeds(s *check.Snapshot, r check.Reporter) {
	expected := s.Env.Expected.Speed
	for p := range portsWhere(s, (*check.Port).IsActive) {
		k := kindOf(s, p)
		if expected > 0 && p.Speed >= expected || k.meetsExpectation(s) {
			continue
		}
		// A bond that has lost a member is slower for that reason, which has its own check.
		if isMemberDown(s, p, "") {
			continue
		}
		isExpectedToBeFaster := expected > 0 && expectedSpeedApplies(s, k)
		switch {
		case isExpectedToBeFaster && p.Speed == 0:
			r.Report(check.Unknown, p.Place, "run 'otelrdma doctor'", "its speed is not known, where %s is expected", collect.FormatSpeed(expected))
		case isExpectedToBeFaster:
			r.Report(check.Failed, p.Place, slowLinkRemedy, "runs at %s, where %s is expected", collect.FormatSpeed(p.Speed), collect.FormatSpeed(expected))
		case p.Speed > 0:
			usual := k.usualPort(hasSpeed, func(a, b *check.Port) bool { return a.Speed >= b.Speed })
			if usual != nil {
				r.Report(check.Failed, p.Place, slowLinkRemedy,
					"runs at %s, where most of its kind have %s", collect.FormatSpeed(p.Speed), collect.FormatSpeed(usual.Speed))
			}
		}
	}
}

// expectedSpeedApplies is false for the ports for storage and management, which are slower on purpose. Those are of
// another kind than the main one, or are the second ports of cards whose first ones have the speed.
func expectedSpeedApplies(s *check.Snapshot, k kind) bool {
	isFastEnough := func(p *check.Port) bool { return p.Meets(s.Env.Expected) }
	hasFastPeer := k.count(func(p *check.Port) bool { return isFastEnough(p) && k.isPeer(p) }) > 0
	return (hasFastPeer || k.count(isFastEnough) == 0) && k.isMain(s)
}
