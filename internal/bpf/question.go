package bpf

import (
	"errors"
	"fmt"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Probe names a set of eBPF programs. The name is its key in a recording.
type Probe string

const (
	// RDS gives the statistics of every loaded RDS module, under the names of the members of the kernel's structs.
	RDS Probe = "rds"
	// NFSServer gives what the NFS/RDMA server has done since the first call that succeeded.
	NFSServer Probe = "nfs_server"
)

// PerCPU reads a probe. The first call loads its programs, which can take seconds, and only calls for the same probe
// wait for that. The programs stay loaded, and so do the modules that they watch, until the host is closed.
var PerCPU = host.Declare(host.Declaration[Probe, []Row]{
	Live:      readProbe,
	Section:   "ebpf",
	Key:       host.NameKey[Probe],
	RedactKey: redact.Keep,
	RedactAnswer: func(_ *redact.Names, _ string, rows []Row) []Row {
		return redact.Each(rows, func(row Row) Row { return Row{Name: row.Name, Index: row.Index, PerCPU: row.PerCPU} })
	},
	HarmlessErrors: []error{errPrivilege, errTracefs, errBTF, errNoTracepoints},
})

// None of these errors is of the kind "absent". That would be passed over in silence, although the user asked for eBPF.
var (
	errPrivilege     = fmt.Errorf("%w: needs root, or CAP_SYS_ADMIN and read access to tracefs; before Linux 5.11 also enough locked memory (ulimit -l)", fault.ErrForbidden)
	errTracefs       = errors.New("tracefs is not mounted; run: mount -t tracefs tracefs /sys/kernel/tracing")
	errBTF           = errors.New("the kernel has no BTF for its modules; it needs CONFIG_DEBUG_INFO_BTF_MODULES")
	errNoTracepoints = errors.New("the kernel has no svcrdma tracepoints")
)
