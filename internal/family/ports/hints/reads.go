package hints

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file has what doctor says of how the reads of the devices went.

// isDeviceList reports whether the status is that of listing the devices, and not that of one device.
func isDeviceList(status collect.Status) bool {
	return status.Family == semconv.FamilyPort && status.Device == ""
}

// Review points out filters that leave no device, and sums up the files that a device refuses.
func Review(exam *family.Examination, status collect.Status, findings []family.Finding) []family.Finding {
	if isDeviceList(status) && status.Up && filtersLeaveNoDevice(exam) {
		findings = slices.Insert(findings, 0, portFinding(family.Problem, "",
			"the host has devices, but the filters leave out all of them", "compare --devices and --without-devices with 'rdma dev'"))
	}
	return sumUpRefusedFiles(status, findings)
}

func filtersLeaveNoDevice(exam *family.Examination) bool {
	hasFilter := len(exam.Env.Devices.Include)+len(exam.Env.Devices.Exclude) > 0
	return hasFilter && !slices.ContainsFunc(exam.Statuses, func(s collect.Status) bool { return s.Device != "" })
}

// sumUpRefusedFiles keeps the first file that the driver refuses and counts the others. A device whose firmware fails
// refuses dozens of files, and all for the same reason.
func sumUpRefusedFiles(status collect.Status, findings []family.Finding) []family.Finding {
	var kept []family.Finding
	refused := 0
	for _, finding := range findings {
		if finding.Verdict == family.Problem && isRefusedFile(finding.Cause) {
			refused++
			if refused > 1 {
				continue
			}
			finding.Remedy = "the driver refuses it; a running collector backs off from such files, " +
				"and --without-devices " + status.Device + " stops the reads altogether"
		}
		kept = append(kept, finding)
	}
	if refused > 1 {
		kept = append(kept, family.Finding{
			Verdict: family.Problem,
			Family:  string(status.Family),
			Device:  status.Device,
			Message: fmt.Sprintf("%d more files are refused and would be backed off", refused-1),
		})
	}
	return kept
}

// isRefusedFile reports whether err is a driver's own error for one of a device's files.
func isRefusedFile(err error) bool {
	failure, ok := errors.AsType[*fault.Error](err)
	return ok && failure.Kind == nil && failure.Remedy == "" && strings.HasPrefix(failure.Subject, "/sys/class/infiniband/")
}

// Summary says how many series a device gave. The list of devices gets no line, since each device has its own.
func Summary(exam *family.Examination, status collect.Status) string {
	if isDeviceList(status) {
		return ""
	}
	return family.ReadSeries(pointsRead(exam, status.Family, status.Device))
}

// pointsRead returns the points that show that a family was read. The family ethtool also has a device's PCIe link,
// which is there even if no netdev was read, and so does not count.
func pointsRead(exam *family.Examination, name semconv.Family, device string) []snapshot.Point {
	points := exam.PointsOf(name, device)
	if name != semconv.FamilyEthtool {
		return points
	}
	return slices.DeleteFunc(points, func(p snapshot.Point) bool { return p.Attribute(semconv.InterfaceKey) == "" })
}

// readWithPorts returns the line for a family that is read together with the ports, and so has no status of its own.
func readWithPorts(exam *family.Examination, name semconv.Family, whyAbsent string) []family.Finding {
	hasLine := slices.ContainsFunc(exam.Findings, func(f family.Finding) bool { return f.Family == string(name) })
	if hasLine || !exam.Env.WantsFamily(name) {
		return nil
	}
	finding := family.Finding{Family: string(name)}
	points := pointsRead(exam, name, "")
	switch {
	case slices.ContainsFunc(exam.Statuses, isCutOffPort):
		// The family may be incomplete, and if it has no points at all, that does not show that it is absent.
		finding.Verdict = family.Note
		finding.Message = family.ReadSeries(points) + "; more may be missing, as not every read of the ports came back in time"
	case len(points) > 0:
		finding.Verdict = family.OK
		finding.Message = family.ReadSeries(points)
	default:
		finding.Verdict = family.Absent
		finding.Message = whyAbsent
	}
	return []family.Finding{finding}
}

func isCutOffPort(status collect.Status) bool {
	return status.CutOff && (status.Family == semconv.FamilyPort || status.Family == semconv.FamilyMLX5)
}
