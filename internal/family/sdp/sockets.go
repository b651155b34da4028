package sdp

import (
	"maps"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/readers/sdp"
	"github.com/otelrdma/otelrdma/semconv"
)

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
