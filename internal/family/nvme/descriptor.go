package nvme

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

const coverage = "The family `nvme` has each controller of the host that has reached its target over RDMA, but for those that serve discovery. " +
	"A path's device is found by its connections, within one collection of its coming up, or five minutes if it has reconnected unseen. It keeps that device while it is down. " +
	"A path has no device if it has been down since the collector started, or if it was connected without `--host-traddr` and other devices lead to the same target; `doctor` says which. " +
	"No filter of devices leaves such a path out. The kernel counts no reconnects, so an outage between two collections does not show. " +
	"The traffic is the block layer's, so it lacks passthrough commands, and stands still where `queue/iostats` is off."

// Descriptor describes the family. It has no errors for top, since the kernel counts neither errors nor reconnects.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilyNVMe},
		Sources: sources,
		Checks:  checks,
		Doctor:  family.Doctor{Hints: hints},
		Top:     family.Top{Lines: topLines},
		Manual: family.Manual{
			Coverage: coverage,
			Omissions: []family.Omission{
				{What: "The target's temperature", Globs: []string{"hwmon*"}, Why: "A read sends a command to the target."},
			},
		},
	}
}

// hints warns that a path which is down will vanish after its ctrl_loss_tmo, when no check can see it any more.
func hints(exam *family.Examination) []family.Finding {
	var findings []family.Finding
	for p := range snapshot.Named(exam.Points, semconv.NVMePathUp) {
		if p.Int != 0 {
			continue
		}
		controller := p.Attribute(semconv.NVMeControllerKey)
		findings = append(findings, family.Finding{
			Verdict: family.Note, Family: string(semconv.FamilyNVMe),
			Message: controller + " is down, and its series will end if the kernel gives it up",
			Remedy:  "see 'otelrdma check'; a controller that is connected with --ctrl-loss-tmo=-1 is never given up",
		})
	}
	return findings
}

// topLines returns a line for each subsystem.
func topLines(table *rates.Table) []family.Line {
	var lines []family.Line
	for _, first := range table.Named(semconv.NVMePathUp).Distinct(semconv.NVMeSubsystemKey) {
		paths := table.Named(semconv.NVMePathUp).Like(first, semconv.NVMeSubsystemKey)
		io := table.Named(semconv.NVMePathIO).Like(first, semconv.NVMeSubsystemKey)
		namespaces := table.Named(semconv.NVMePathNamespaces).Like(first, semconv.NVMeSubsystemKey)

		var devices []string
		for _, path := range paths.Distinct(semconv.DeviceNameKey) {
			devices = append(devices, cmp.Or(path.Attribute(semconv.DeviceNameKey), "?"))
		}
		slices.Sort(devices)
		status := fmt.Sprintf("%s of %d paths up", paths.Total().Short(), len(paths))
		isCutOff := len(namespaces) > 0 && !slices.ContainsFunc(namespaces, func(s *rates.Series) bool { return grantsAccess(&s.Point) })
		if isCutOff {
			status += ", no access"
		}
		someAreDown := paths.Total().Value < float64(len(paths))
		lines = append(lines, family.SummaryLine("NVMe", someAreDown || isCutOff, "%s  %s  read %s  write %s  on %s",
			shortName(first.Attribute(semconv.NVMeSubsystemKey)), status,
			io.Where(semconv.OperationKey, "read").Rate().In("B/s"), io.Where(semconv.OperationKey, "write").Rate().In("B/s"), strings.Join(devices, ",")))
	}
	return lines
}

// shortName returns the end of an NQN, since its beginning is the same for all subsystems of a vendor.
func shortName(nqn string) string {
	const maxLength = 20
	name := []rune(nqn[strings.LastIndex(nqn, ":")+1:])
	return string(name[max(len(name)-maxLength, 0):])
}
