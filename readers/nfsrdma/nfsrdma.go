// Package nfsrdma reads the RDMA transports of the NFS server (svcrdma) and client (xprtrdma).
package nfsrdma

import (
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers"
)

var errNotLoaded = fault.Absent("NFS/RDMA", "the rpcrdma module is not loaded", "it loads with the first RDMA mount or listener")

// Reader reads NFS over RDMA. It is not safe for concurrent use.
type Reader struct {
	host   *host.Host
	files  map[string]*host.File
	buffer []byte
	peers  map[string]*peer // of the last call of Transports
}

// NewReader returns a Reader. It reads nothing yet.
func NewReader(h *readers.Host) *Reader {
	return &Reader{host: host.Of(h), files: map[string]*host.File{}}
}

// Module returns a number that changes when the rpcrdma module is loaded again, which starts the server's counters
// at zero. If the module is not loaded, the error is [readers.ErrAbsent].
func (r *Reader) Module() (uint64, error) {
	id, err := r.host.Kernel().Identify("sys/module/rpcrdma")
	if err != nil && !r.host.Exists(serverDir) {
		return 0, errNotLoaded
	}
	return id, nil
}
