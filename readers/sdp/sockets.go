package sdp

import (
	"strconv"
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

func parseSockets(content []byte) ([]Socket, error) {
	sockets := []Socket{}
	var errs fault.List
	hasHeader := false
	for line := range text.Lines(content) {
		words := strings.Fields(line)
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

func parseSocket(words []string) (Socket, bool) {
	if len(words) != 7 {
		return Socket{}, false
	}
	receive, send, _ := strings.Cut(words[5], ":") // the reverse of /proc/net/tcp
	receiveQueue, receiveErr := strconv.ParseUint(receive, 16, 32)
	sendQueue, sendErr := strconv.ParseUint(send, 16, 32)
	state, stateErr := strconv.ParseUint(words[6], 16, 8)
	return Socket{int(state), receiveQueue, sendQueue}, receiveErr == nil && sendErr == nil && stateErr == nil
}
