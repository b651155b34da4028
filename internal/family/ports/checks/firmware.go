package checks

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
)

func checkFirmwareVersions(s *check.Snapshot, r check.Reporter) {
	expected := collect.Filter{Include: s.Env.Expected.Firmware}
	for i := range s.Devices {
		d := &s.Devices[i]
		if d.Virtual || isSoftware(d) {
			continue
		}
		at := check.Place{Device: d.Name}
		switch {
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
	adapters := 0
	byVersion := map[string]int{}
	for i := range s.Devices {
		d := &s.Devices[i]
		if !d.Virtual && d.Firmware != "" && isSameBoard(d, device) {
			adapters++
			byVersion[d.Firmware]++
		}
	}
	for version, count := range byVersion {
		if 2*count > adapters {
			return version
		}
	}
	return ""
}
