package sdp

import (
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// These rules say what a redacted recording may keep of the files that this package reads.
func init() {
	host.DeclareFiles(
		host.FileRule{Path: "sys/module/ib_sdp"},
		host.FileRule{Path: statsPath, Content: redact.Keep},
		host.FileRule{Path: socketsPath, Content: redact.EachLine(redactSocket)},
	)
}

// redactSocket writes a line anew from what was understood of it, which leaves out the addresses, the user and the inode.
func redactSocket(_ *redact.Names, line string) string {
	words := strings.Fields(line)
	if words[0] == "sl" {
		return "sl local_address rem_address uid inode rx_queue tx_queue state"
	}
	socket, ok := parseSocket(words)
	if !ok {
		return "garbled"
	}
	return fmt.Sprintf("0: 00000000:0000 00000000:0000 0 0 %08X:%08X %X", socket.ReceiveQueue, socket.SendQueue, socket.State)
}
