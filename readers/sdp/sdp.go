// Package sdp reads the Sockets Direct Protocol driver of OFED and Oracle's kernels, in all four
// generations of its /proc files. It is tested against files only, because the driver runs on no current kernel.
package sdp

import (
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers"
)

const (
	statsPath   = "proc/net/sdpstats"
	socketsPath = "proc/net/sdp"
)

var errNotLoaded = fault.Absent("SDP", "no /proc/net/sdp or sdpstats", "they need the ib_sdp module and the host's network namespace")

// Reader reads SDP. It is not safe for concurrent use.
type Reader struct {
	host   *host.Host
	buffer []byte
}

// NewReader returns a Reader. It reads nothing yet.
func NewReader(h *readers.Host) *Reader { return &Reader{host: host.Of(h)} }

// read reads a file into the buffer.
func (r *Reader) read(path string) error {
	var err error
	r.buffer, err = r.host.Read(path, r.buffer)
	if fault.IsAbsent(err) {
		return errNotLoaded
	}
	return err
}

// Stats reads /proc/net/sdpstats. A garbled line is left out and reported.
func (r *Reader) Stats() (Stats, error) {
	if err := r.read(statsPath); err != nil {
		return Stats{}, err
	}
	stats, err := parseStats(r.buffer)
	stats.Module, _ = r.host.Kernel().Identify("sys/module/ib_sdp")
	return stats, err
}

// Sockets reads /proc/net/sdp. A garbled line is left out and reported.
// The slice is nil only if the file could not be read.
func (r *Reader) Sockets() ([]Socket, error) {
	if err := r.read(socketsPath); err != nil {
		return nil, err
	}
	return parseSockets(r.buffer)
}
