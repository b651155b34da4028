// Package sdp turns the statistics and sockets of the Sockets Direct Protocol into metrics.
package sdp

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers/sdp"
	"github.com/otelrdma/otelrdma/semconv"
)

func sources(env *collect.Env) []*collect.Source {
	if env.WantsFamily(semconv.FamilySDP) && cannotHaveDriver(host.Of(env.Host)) {
		env.RuleOut(func(m *collect.Metric) bool { return m.Family == semconv.FamilySDP })
		return []*collect.Source{{Key: "sdp", Family: semconv.FamilySDP, Read: func(*collect.Output) error { return errNoDriver }}}
	}
	var list []*collect.Source
	s := sockets{reader: sdp.NewReader(env.Host), count: collect.Named(semconv.SDPSocketCount), queued: collect.Named(semconv.SDPSocketQueue)}
	if env.WantsAny(func(m *collect.Metric) bool { return m.Family == semconv.FamilySDP && m != s.count && m != s.queued }) {
		list = append(list, &collect.Source{Key: "statistics", Family: semconv.FamilySDP, Read: newStats(env).read})
	}
	if env.Wants(s.count, s.queued) {
		list = append(list, &collect.Source{Key: "sockets", Family: semconv.FamilySDP, Read: s.read})
	}
	return list
}

// cannotHaveDriver reports whether the driver is missing and cannot be loaded later either. It is written against
// interfaces that current kernels have dropped.
func cannotHaveDriver(h *host.Host) bool {
	_, isCurrent := h.RunsCurrentKernel()
	return isCurrent && !h.Exists("proc/net/sdp") && !h.Exists("proc/net/sdpstats")
}

var errNoDriver = fault.Absent("SDP", "no driver was loaded at the start, and there is none for this kernel", "")
