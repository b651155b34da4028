package checks

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

const resetRemedy = seeKernelLog + "; as a rule only a reset of the adapter or a reboot helps"

func checkResponsiveness(s *check.Snapshot, r check.Reporter) {
	for _, status := range s.Statuses {
		at := check.Place{Device: status.Device}
		switch {
		case status.Unanswered:
			r.Report(check.Failed, at, resetRemedy, "its firmware does not answer")
		case givesOnlyErrors(s, status):
			r.Report(check.Failed, at, resetRemedy, "its firmware answers only with errors")
		}
	}
}

// givesOnlyErrors reports whether a device refuses even the state of its ports, as happens once its driver has given up on it.
func givesOnlyErrors(s *check.Snapshot, status collect.Status) bool {
	device := s.Device(status.Device)
	if device == nil || device.Virtual || status.Up || status.Family != semconv.FamilyPort || !s.Env.Wants(collect.Named(semconv.PortState)) {
		return false
	}
	hasState := func(p snapshot.Point) bool { return p.Attribute(semconv.DeviceNameKey) == device.Name }
	return !slices.ContainsFunc(s.Points(semconv.PortState), hasState) && slices.ContainsFunc(status.Problems, fault.IsRefusal)
}

// checkReporters only warns of the reporters of a netdev's queues, through which no RDMA traffic goes.
func checkReporters(s *check.Snapshot, r check.Reporter) {
	for _, p := range s.Points(semconv.ReporterUp) {
		if p.Int != 0 {
			continue
		}
		at := check.PlaceOf(&p)
		name := p.Attribute(semconv.ReporterNameKey)
		status := check.Failed
		if isOfNetdev(name) {
			status = check.Warning
		}
		r.Report(status, at, reporterRemedy(s, at, name), "its health reporter %s is in error", name)
	}
}

func isOfNetdev(reporter string) bool { return reporter == "tx" || reporter == "rx" }

func reporterRemedy(s *check.Snapshot, at check.Place, reporter string) string {
	if device := s.Device(at.Device); device != nil && !isOfNetdev(reporter) {
		return "as root: devlink health diagnose pci/" + device.PCIAddress + " reporter " + reporter + "; " + resetRemedy
	}
	return "see 'devlink health show', and " + seeKernelLog
}

func checkUverbs(s *check.Snapshot, r check.Reporter) {
	for _, p := range s.Points(semconv.DeviceUverbsUp) {
		at := check.PlaceOf(&p)
		if p.Int != 0 || s.IsVirtual(at) {
			continue
		}
		if node := p.Attribute(semconv.UverbsNameKey); node != "" {
			r.Report(check.Failed, at, "as root: udevadm trigger --subsystem-match=infiniband_verbs",
				"/dev/infiniband/%s is missing, so no program can open the device", node)
		} else {
			r.Report(check.Failed, at, "as root: modprobe ib_uverbs; if that is loaded, "+seeKernelLog, "has no uverbs node, so no program can open it")
		}
	}
}
