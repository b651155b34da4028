// Package neighbor finds out what is at the other end of a cable.
//
// On InfiniBand it has to ask, and that is the only thing in this project that sends. infiniband.go declares the
// question, allowance.go decides when it may be asked, and smp.go has the datagrams. On Ethernet it only listens to
// what the other end says of itself. ethernet.go declares those questions, and lldp.go parses the frames.
//
// What has been asked and heard is kept with the running kernel, and not with an engine. So a device that is renamed
// is not asked again, and the moments of a recording share one set of queries and sockets.
package neighbor

import "github.com/otelrdma/otelrdma/internal/text"

// Neighbor is one port of another node. That node chooses the texts, so what is not printable in them has been spelt out.
type Neighbor struct {
	// Name is the node's description, or its system name. It may be empty.
	Name string `json:"name,omitempty"`
	// ID is the node's GUID, or its chassis ID.
	ID   string `json:"id"`
	Port string `json:"port"`
}

// readable returns a text from the wire without its padding, and harmless to a terminal.
func readable(field []byte) string { return text.Printable(string(text.Trim(field))) }
