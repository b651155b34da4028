package cm

import (
	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/semconv"
)

const retriesRemedy = "see which peers do not answer with 'rdma resource show cm_id'; if they are up, look for drops on the way to them"

var checks = check.Table{{Name: "cm_retries", Needs: []string{semconv.CMRetries}, Since: checkRetries}}

// checkRetries only warns, because a peer that is down causes retries on every healthy host that calls it.
func checkRetries(s *check.Snapshot, since *check.Baseline, r check.Reporter) {
	for _, p := range s.Points(semconv.CMRetries) {
		if p.Attribute(semconv.CMMessageTypeKey) != request {
			continue
		}
		if count := s.Rise(since, &p, false); count > 0 {
			r.Report(check.Warning, check.PlaceOf(&p), retriesRemedy, "requests for a connection sent again for lack of an answer: %d", count)
		}
	}
}
