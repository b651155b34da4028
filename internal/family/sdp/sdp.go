// Package sdp maps the Sockets Direct Protocol.
package sdp

import (
	"maps"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers/sdp"
	"github.com/otelrdma/otelrdma/semconv"
)

// Family is the collect.Family.
func Family(env *collect.Env) []*collect.Source {
	// The driver is written against interfaces that Linux has dropped, so there it will not come later.
	h := host.Of(env.Host)
	if _, current := h.RunsCurrentKernel(); current && env.WantsFamily(semconv.FamilySDP) && !h.Exists("proc/net/sdp") && !h.Exists("proc/net/sdpstats") {
		env.RuleOut(func(m *collect.Metric) bool { return m.Family == semconv.FamilySDP })
		return []*collect.Source{{Key: "sdp", Family: semconv.FamilySDP, Read: func(*collect.Output) error { return errNoDriver }}}
	}
	var sources []*collect.Source
	s := sockets{sdp.NewReader(env.Host), collect.Named(semconv.SDPSocketCount), collect.Named(semconv.SDPSocketQueue)}
	if env.WantsAny(func(m *collect.Metric) bool { return m.Family == semconv.FamilySDP && m != s.count && m != s.queued }) {
		sources = append(sources, &collect.Source{Key: "statistics", Family: semconv.FamilySDP, Read: newStats(env).read})
	}
	if env.Wants(s.count, s.queued) {
		sources = append(sources, &collect.Source{Key: "sockets", Family: semconv.FamilySDP, Read: s.read})
	}
	return sources
}

var errNoDriver = fault.Absent("SDP", "no driver was loaded at the start, and there is none for this kernel", "")

type sockets struct {
	reader        *sdp.Reader
	count, queued *collect.Metric
}

var states = []string{
	1: "established", "syn_sent", "syn_received", "fin_wait_1", "fin_wait_2", "time_wait", "closed", "close_wait", "last_ack", "listen", "closing",
}

func (s sockets) read(out *collect.Output) error {
	list, err := s.reader.Sockets()
	if list == nil {
		return err
	}
	out.Fail(err)
	counts := map[int]uint64{1: 0, 10: 0} // the two that a dashboard expects to see at zero
	var receive, send uint64
	for _, socket := range list {
		counts[socket.State]++
		receive, send = receive+socket.ReceiveQueue, send+socket.SendQueue
	}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		name := strconv.Itoa(state)
		if state > 0 && state < len(states) {
			name = states[state]
		}
		out.Level(s.count, out.Labels().Text(semconv.ConnectionStateKey, name), counts[state])
	}
	out.Level(s.queued, out.Labels().Text(semconv.DirectionKey, semconv.Receive), receive)
	out.Level(s.queued, out.Labels().Text(semconv.DirectionKey, semconv.Transmit), send)
	return nil
}
