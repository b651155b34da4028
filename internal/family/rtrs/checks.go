package rtrs

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/semconv"
)

var checks = check.Table{{Name: "rtrs_path", Needs: []string{semconv.RTRSPathUp}, Now: checkPaths}}

// checkPaths only warns while a session has another path, since its I/O goes on.
func checkPaths(s *check.Snapshot, r check.Reporter) {
	const remedy = "see whether the server is up and the path's addresses reach each other; the kernel's log says why it cannot connect"
	for _, dead := range s.DownPaths(semconv.RTRSPathUp, semconv.RTRSSessionKey) {
		session := dead.Attribute(semconv.RTRSSessionKey)
		path := dead.Attribute(semconv.RTRSPathKey)
		if dead.HasOther {
			r.Report(check.Warning, check.PlaceOf(&dead.Point), remedy, "RTRS session %s has lost its path %s", session, path)
		} else {
			r.Report(check.Failed, check.PlaceOf(&dead.Point), remedy, "RTRS session %s has no path left: %s is down", session, path)
		}
	}
}
