// Package sdp turns the statistics and sockets of the Sockets Direct Protocol into metrics.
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

// sockets reports /proc/net/sdp, summed up by state.
type sockets struct {
	reader        *sdp.Reader
	count, queued *collect.Metric
}

// SDP numbers the states of its sockets as TCP does (include/net/tcp_states.h).
const (
	stateEstablished = 1
	stateListen      = 10
)

// states has the name of each state at its number.
var states = []string{
	stateEstablished: "established", "syn_sent", "syn_received", "fin_wait_1", "fin_wait_2", "time_wait", "closed", "close_wait", "last_ack", "listen", "closing",
}

func (s sockets) read(out *collect.Output) error {
	list, err := s.reader.Sockets()
	if list == nil {
		return err
	}
	out.Fail(err)
	// These two states have a series even without a socket, because a dashboard expects to see them at zero.
	counts := map[int]uint64{stateEstablished: 0, stateListen: 0}
	var receive, send uint64
	for _, socket := range list {
		counts[socket.State]++
		receive += socket.ReceiveQueue
		send += socket.SendQueue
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
