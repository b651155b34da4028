package nvme

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

var checks = check.Table{
	{Name: "nvme_path", Needs: []string{semconv.NVMePathUp}, Now: checkPaths},
	{Name: "nvme_access", Needs: []string{semconv.NVMePathNamespaces}, Now: checkAccess},
}

// checkPaths only warns while a subsystem has another path, since its I/O goes on.
func checkPaths(s *check.Snapshot, r check.Reporter) {
	const remedy = "see whether the target is up and offers the subsystem at that address; the kernel's log says why it cannot connect"
	for _, dead := range s.DownPaths(semconv.NVMePathUp, semconv.NVMeSubsystemKey) {
		subsystem := dead.Attribute(semconv.NVMeSubsystemKey)
		path := dead.Attribute(semconv.NVMeControllerKey) + " to " + dead.Attribute(semconv.ServerAddressKey)
		if dead.HasOther {
			r.Report(check.Warning, check.PlaceOf(&dead.Point), remedy, "NVMe path %s is down; %s has another", path, subsystem)
		} else {
			r.Report(check.Failed, check.PlaceOf(&dead.Point), remedy, "NVMe path %s is down, and %s has none left", path, subsystem)
		}
	}
}

// checkAccess finds a subsystem whose paths are up, and yet none of them carries any I/O. One such path is no fault,
// since many targets keep one on standby.
func checkAccess(s *check.Snapshot, r check.Reporter) {
	const remedy = "see with 'nvme list-subsys' whether an active path is missing, or why the target has not failed over"
	namespaces := s.Points(semconv.NVMePathNamespaces)
	isReachable := map[string]bool{}
	for _, p := range namespaces {
		if grantsAccess(&p) {
			isReachable[p.Attribute(semconv.NVMeSubsystemKey)] = true
		}
	}
	for _, p := range namespaces {
		if subsystem := p.Attribute(semconv.NVMeSubsystemKey); !isReachable[subsystem] {
			r.Report(check.Failed, check.PlaceOf(&p), remedy, "NVMe target grants no access to %s on any path that is up: %s is %s",
				subsystem, p.Attribute(semconv.NVMeControllerKey), p.Attribute(semconv.NVMeANAStateKey))
		}
	}
}

// grantsAccess takes a point of rdma.nvme.path.namespaces.
func grantsAccess(p *snapshot.Point) bool {
	state := p.Attribute(semconv.NVMeANAStateKey)
	return state != anaInaccessible && state != anaPersistentLoss
}
