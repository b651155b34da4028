// Package rds reads the counters and connections of Reliable Datagram Sockets. The kernel offers
// them only through getsockopt on an RDS socket, which needs no privilege. No module is ever loaded.
package rds

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/readers"
)

var errNotLoaded = fault.Absent("RDS", "the rds module is not loaded", "if the host is meant to use it: modprobe rds_rdma")

// Counter is a total under the kernel's name for it, such as send_queued, ib_tx_ring_full or tcp_sndbuf_full.
type Counter struct {
	Name  string
	Value uint64
}

// Totals are sums over the CPUs that are online, so they fall when one goes offline.
type Totals struct {
	Counters   []Counter
	OnlineCPUs string // a list such as "0-3"; empty if unknown
	// Oracle is true for Oracle's RDS, where ib_rx_total_frags is a current amount and not a running total.
	Oracle bool
}

// Reader reads RDS. It is not safe for concurrent use.
type Reader struct {
	host   *host.Host
	buffer []byte
}

// NewReader returns a Reader. It reads nothing yet.
func NewReader(h *readers.Host) *Reader { return &Reader{host: host.Of(h)} }

// Modules has a number for each of the kernel modules rds, rds_rdma and rds_tcp. The number changes when the module is
// loaded again, which starts its counters at zero. It is 0 for a module that is not loaded.
type Modules struct{ Core, IB, TCP uint64 }

// Modules looks for the modules. Without the core one, the error is [readers.ErrAbsent].
func (r *Reader) Modules() (Modules, error) {
	core, err := r.host.Kernel().Identify("sys/module/rds")
	if fault.IsAbsent(err) {
		return Modules{}, errNotLoaded
	}
	if err != nil {
		return Modules{}, fault.Wrap("/sys/module/rds", err)
	}
	ib, _ := r.host.Kernel().Identify("sys/module/rds_rdma")
	tcp, _ := r.host.Kernel().Identify("sys/module/rds_tcp")
	return Modules{Core: core, IB: ib, TCP: tcp}, nil
}

// The rows of counterTable are struct rds_info_counter: a name, and then a value of 8 bytes.
var counterTable = table{name: "counters", option: optionCounters, shortestRow: 40}

const counterNameSize = 32

// Totals reads the counters of the core and of each loaded transport (rds_stats_info in net/rds/stats.c).
// It reads again if a CPU went on or offline meanwhile, so that OnlineCPUs says what the sums are over.
func (r *Reader) Totals() (Totals, error) {
	const attempts = 3
	for range attempts {
		before := r.onlineCPUs()
		rows, err := r.rows(counterTable)
		if err != nil {
			return Totals{}, err
		}
		if r.onlineCPUs() != before {
			continue
		}
		release, _ := r.host.Text("proc/sys/kernel/osrelease")
		totals := Totals{OnlineCPUs: before, Oracle: strings.Contains(release, "uek")}
		for row := range rows {
			// Kernels before 2019 misspell one name as s_ib_evt_handler_call.
			name := strings.TrimPrefix(string(text.CString(row[:counterNameSize])), "s_")
			totals.Counters = append(totals.Counters, Counter{Name: name, Value: binary.NativeEndian.Uint64(row[counterNameSize:])})
			totals.Oracle = totals.Oracle || name == "qos_threshold_exceeded" || strings.HasPrefix(name, "ib_rx_cache_")
		}
		return totals, nil
	}
	return Totals{}, fault.Wrap("RDS counters", fmt.Errorf("CPUs went on or offline during each of %d reads", attempts))
}

func (r *Reader) onlineCPUs() string {
	list, _ := r.host.Text("sys/devices/system/cpu/online")
	return list
}

// CPUCounter is a counter's value on each possible CPU, online or not.
type CPUCounter struct {
	Name   string
	PerCPU []uint64
}

// memberNames has the members of struct rds_statistics (net/rds/rds.h) and rds_ib_statistics (net/rds/ib.h) that Totals
// knows under another name. The name is empty for those that it does not have.
var memberNames = map[string]string{
	"recv_bytes_added_to_socket":     "recv_bytes_added_to_sock",
	"recv_bytes_removed_from_socket": "recv_bytes_freed_fromsock",
	"ib_recv_added_to_cache":         "",
	"ib_recv_removed_from_cache":     "",
}

// PerCPU reads the counters of Totals before the kernel sums them. It loads eBPF programs, which need
// CAP_SYS_ADMIN and the modules' BTF, and which keep the modules loaded until the host is closed.
func (r *Reader) PerCPU() ([]CPUCounter, error) {
	rows, err := bpf.PerCPU.Ask(r.host, bpf.RDS)
	if err != nil {
		return nil, fault.Wrap("eBPF for RDS", err)
	}
	counters := make([]CPUCounter, 0, len(rows))
	for _, row := range rows {
		name := strings.TrimPrefix(row.Name, "s_")
		if other, differs := memberNames[name]; differs {
			name = other
		}
		if name != "" {
			counters = append(counters, CPUCounter{Name: name, PerCPU: row.PerCPU})
		}
	}
	return counters, nil
}
