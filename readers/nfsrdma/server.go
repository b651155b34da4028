package nfsrdma

import (
	"errors"
	"strings"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
)

const serverDir = "proc/sys/sunrpc/svc_rdma"

// serverCounters are the files of net/sunrpc/xprtrdma/svc_rdma.c that count. Its five other rdma_stat files are always 0.
var serverCounters = []string{"recv", "read", "write", "sq_starve"}

var errMayCrash = fault.Absent("NFS/RDMA server counters", "not read, as that has crashed Oracle's kernel 5.4", "allow unsafe reads if yours is fixed")

// ServerCounters reads the rdma_stat files that want accepts, or all if it is nil: recv (messages), read and
// write (segments) and sq_starve. From 1,000,000 on, the kernel cannot print a value, and it is missing.
//
// One build of Oracle's kernel 5.4 panics when those files are read. On that kernel it therefore reads nothing: the map
// is nil, and the error is [readers.ErrAbsent].
func (r *Reader) ServerCounters(want func(name string) bool) (map[string]uint64, error) {
	release, _ := r.host.Text("proc/sys/kernel/osrelease")
	if strings.HasPrefix(release, "5.4.") && strings.Contains(release, "uek") {
		return nil, errMayCrash
	}
	return r.UnsafeServerCounters(want)
}

// UnsafeServerCounters is like [Reader.ServerCounters], but also reads the files on Oracle's kernel 5.4.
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
