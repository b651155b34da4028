package sdp

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Socket is a line of /proc/net/sdp.
type Socket struct {
	State        int    // as TCP numbers them: 1 established, 10 listen
	ReceiveQueue uint64 // bytes
	SendQueue    uint64 // bytes
}

// parseSockets parses the table that sdp_proc.c prints, in drivers/infiniband/ulp/sdp of OFED and of Oracle's kernels.
func parseSockets(content []byte) ([]Socket, error) {
	sockets := []Socket{}
	var errs fault.List
	hasHeader := false
	for line := range text.Lines(content) {
		words := text.Words(line)
		if words[0] == "sl" {
			hasHeader = true
		} else if socket, ok := parseSocket(words); ok {
			sockets = append(sockets, socket)
		} else {
			errs.Add(fault.Malformed("/"+socketsPath, "a socket", line))
		}
	}
	if !hasHeader && len(sockets) == 0 {
		return nil, fault.Malformed("/"+socketsPath, "a table of sockets", string(content))
	}
	return sockets, errs.Err()
}

// parseSocket takes a row's number, two addresses, the user, the inode, the queues and the state.
func parseSocket(words []string) (Socket, bool) {
	const (
		columns      = 7
		queuesColumn = 5
		stateColumn  = 6
	)
	if len(words) != columns {
		return Socket{}, false
	}
	// The order of the queues is the reverse of that in /proc/net/tcp.
	receive, send, _ := strings.Cut(words[queuesColumn], ":")
	receiveQueue, receiveOK := text.Hex(receive, 32)
	sendQueue, sendOK := text.Hex(send, 32)
	state, stateOK := text.Hex(words[stateColumn], 8)
	socket := Socket{State: int(state), ReceiveQueue: receiveQueue, SendQueue: sendQueue}
	return socket, receiveOK && sendOK && stateOK
}
