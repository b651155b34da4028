package checks

import (
	"fmt"
	"slices"
	"strings"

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

// missingPorts returns the ports that are down, if they explain why so many are missing. It prefers to name none
// to naming one that never had a cable.
func missingPorts(s *check.Snapshot, count int) []*check.Port {
	downPorts := func(isSuspect test) []*check.Port {
		return slices.Collect(portsWhere(s, func(p *check.Port) bool { return p.IsDown() && isSuspect(p) && !kindOf(s, p).isManagement(s) }))
	}
	// There can be more of these than are missing, if ports of other kinds make up for some.
	if dead := downPorts(func(p *check.Port) bool { return isDeadCardOfFabric(s, p) }); len(dead) >= count {
		return dead
	}
	for _, isSuspect := range []test{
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

func checkFirmwareVersions(s *check.Snapshot, r check.Reporter) {
	expected := collect.Filter{Include: s.Env.Expected.Firmware}
	for i := range s.Devices {
		d := &s.Devices[i]
		at := check.Place{Device: d.Name}
		switch {
		case d.Virtual || isSoftware(d):
		case len(expected.Include) == 0:
			if usual := usualFirmware(s, d); usual != "" && d.Firmware != "" && usual != d.Firmware {
				r.Report(check.Warning, at, "give all adapters of a kind the same firmware", "has firmware %s, where most of its kind have %s", d.Firmware, usual)
			}
		case d.Firmware == "":
			r.Report(check.Unknown, at, "leave it out with --without-devices", "has no firmware version to compare with the expected one")
		case !expected.Allows(d.Firmware):
			r.Report(check.Failed, at, "install the expected firmware and reset the adapter, or add this version to --expected-firmware",
				"has firmware %s, where %s is expected", d.Firmware, strings.Join(expected.Include, " or "))
		}
	}
}

func isSoftware(d *check.Device) bool { return d.Driver == "rdma_rxe" || d.Driver == "siw" }

// usualFirmware returns the version that most adapters of the same board have, or "" if there is none.
func usualFirmware(s *check.Snapshot, device *check.Device) string {
	count := func(version string) (matching, all int) {
		for i := range s.Devices {
			if d := &s.Devices[i]; !d.Virtual && d.Firmware != "" && isSameBoard(d, device) {
				all++
				if d.Firmware == version {
					matching++
				}
			}
		}
		return matching, all
	}
	for i := range s.Devices {
		if !isSameBoard(&s.Devices[i], device) {
			continue
		}
		if matching, all := count(s.Devices[i].Firmware); 2*matching > all {
			return s.Devices[i].Firmware
		}
	}
	return ""
}
