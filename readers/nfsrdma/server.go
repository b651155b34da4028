// Package nfsrdma reads the RDMA transports of the NFS server (svcrdma) and client (xprtrdma).
package nfsrdma

import (
	"errors"
	"strings"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers"
)

const serverDir = "proc/sys/sunrpc/svc_rdma"

var errNotLoaded = fault.Absent("NFS/RDMA", "the rpcrdma module is not loaded", "it loads with the first RDMA mount or listener")

// serverCounters are the files of net/sunrpc/xprtrdma/svc_rdma.c that count. Its five other rdma_stat files are always 0.
var serverCounters = []string{"recv", "read", "write", "sq_starve"}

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

var errMayCrash = fault.Absent("NFS/RDMA server counters", "not read, as that has crashed Oracle's kernel 5.4", "allow unsafe reads if yours is fixed")

// ServerCounters reads the rdma_stat files that want accepts, or all if it is nil: recv (messages), read and
// write (segments) and sq_starve. From 1,000,000 on, the kernel cannot print a value, and it is missing.
//
// On Oracle's kernel 5.4, a build of which panics at that, it reads nothing: the map is nil, and the error [readers.ErrAbsent].
func (r *Reader) ServerCounters(want func(name string) bool) (map[string]uint64, error) {
	release, _ := r.host.Text("proc/sys/kernel/osrelease")
	if strings.HasPrefix(release, "5.4.") && strings.Contains(release, "uek") {
		return nil, errMayCrash
	}
	return r.UnsafeServerCounters(want)
}

// UnsafeServerCounters is ServerCounters on any kernel.
func (r *Reader) UnsafeServerCounters(want func(name string) bool) (map[string]uint64, error) {
	values := map[string]uint64{}
	var errs fault.List
	for _, name := range serverCounters {
		if want != nil && !want(name) {
			continue
		}
		if r.files[name] == nil {
			r.files[name] = r.host.File(serverDir + "/rdma_stat_" + name)
		}
		value, err := r.files[name].Uint()
		if failure, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, syscall.EFAULT) {
			err = failure.WithRemedy("the kernel cannot print this counter from 1,000,000 on; eBPF counts without a limit")
		}
		if err != nil {
			errs.Add(err)
			continue
		}
		values[name] = value
	}
	return values, errs.Err()
}
