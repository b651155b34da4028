package rtrs

import (
	"math"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Traffic is what has gone over a path. Read and write are the client's view on both sides, and
// bytes include the upper layer's headers.
type Traffic struct {
	Reads, ReadBytes, Writes, WriteBytes uint64
	// Inflight is -1 where it is not counted. On a client it means something only under [PolicyMinInflight].
	Inflight int
	// Failovers counts, on a client, the requests that this path took over from a failed one.
	Failovers uint64
}

// Traffic reads a path's requests and bytes.
func (r *Reader) Traffic(path Path) (traffic Traffic, err error) {
	err = r.parse(path.dir+"/stats/rdma", "counts of requests and bytes", func(content string) (ok bool) {
		traffic, ok = parseTraffic(path.role, text.Words(content))
		return ok
	})
	return traffic, err
}

// parseTraffic parses what rtrs_clt_stats_rdma_to_str in rtrs-clt-stats.c and rtrs_srv_stats_rdma_to_str in
// rtrs-srv-stats.c print. A server has at least the first four numbers, and a client all six.
func parseTraffic(role Role, words []string) (Traffic, bool) {
	if len(words) < 4 || role == Client && len(words) < 6 {
		return Traffic{}, false
	}
	// Servers around Linux 5.15 print a stray "n" after the fourth number, and then a constant 0.
	if fourth, stray := strings.CutSuffix(words[3], "n"); stray && role == Server {
		words = append(words[:3], fourth)
	}
	t := Traffic{Inflight: -1}
	var inflight uint64
	fields := []*uint64{&t.Reads, &t.ReadBytes, &t.Writes, &t.WriteBytes, &inflight, &t.Failovers}
	for i := range min(len(words), len(fields)) {
		value, ok := text.Uint(words[i])
		if !ok {
			return Traffic{}, false
		}
		*fields[i] = value
	}
	// If the statistics are reset while requests are outstanding, their number goes below zero and has no meaning any more.
	if len(words) > 4 && int32(inflight) >= 0 {
		t.Inflight = int(int32(inflight))
	}
	return t, true
}

// Connected reads the state of a client's path (rtrs_clt_state_show in rtrs-clt-sysfs.c).
func (r *Reader) Connected(path Path) (connected bool, err error) {
	err = r.parse(path.dir+"/state", "connected or disconnected", func(content string) bool {
		connected = content == "connected"
		return connected || content == "disconnected"
	})
	return connected, err
}

// Heartbeat reads the round trip of a client's last heartbeat, not of its I/O. It is 0 before the first.
// The file is that of rtrs_clt_cur_latency_show in rtrs-clt-sysfs.c.
func (r *Reader) Heartbeat(path Path) (latency time.Duration, err error) {
	err = r.parse(path.dir+"/cur_latency", "nanoseconds", func(content string) bool {
		nanoseconds, ok := text.Uint(strings.TrimSuffix(content, "ns"))
		// The largest value means that there has been no heartbeat yet.
		if ok && nanoseconds < math.MaxInt64 {
			latency = time.Duration(nanoseconds)
		}
		return ok
	})
	return latency, err
}

// Reconnects counts a client's attempts to connect again. Both counts have 32 bits, and wrap.
type Reconnects struct{ Succeeded, Failed uint32 }

// Reconnects reads a client path's reconnects (rtrs_clt_stats_reconnects_to_str in rtrs-clt-stats.c).
func (r *Reader) Reconnects(path Path) (reconnects Reconnects, err error) {
	err = r.parse(path.dir+"/stats/reconnects", "two counts", func(content string) bool {
		words := text.Words(content)
		if len(words) < 2 {
			return false
		}
		// The count starts at -1, so that the first connection is not counted as a reconnect.
		if words[0] == "-1" {
			words[0] = "0"
		}
		succeeded, succeededOK := text.Uint32(words[0])
		failed, failedOK := text.Uint32(words[1])
		reconnects = Reconnects{Succeeded: succeeded, Failed: failed}
		return succeededOK && failedOK
	})
	return reconnects, err
}

// Migrations counts, by CPU, the completions that were handled on another CPU than their connection's own.
// Each is in both maps, so their sum would count it twice. The values wrap.
type Migrations struct {
	From map[int]uint32 // by the connection's CPU
	To   map[int]uint32 // by the CPU that handled it
}

// Migrations reads a client path's migrations. The kernel cuts these files at one page; the CPUs that
// did not fit are missing, and the error says so.
func (r *Reader) Migrations(path Path) (Migrations, error) {
	prefix := path.dir + "/stats/cpu_migration"
	from, err := r.host.Read(prefix+"_from", nil)
	if fault.IsAbsent(err) {
		// Up to Linux 5.15, one file has both directions.
		both, err := r.host.Read(prefix, nil)
		if err != nil {
			return Migrations{}, err
		}
		return parseJointMigrations("/"+prefix, both)
	}
	cpus, cpusErr := r.host.PossibleCPUs()
	if cpusErr != nil {
		return Migrations{}, &fault.Error{Subject: "CPUs of the RTRS migrations", Cause: errNoCPUs}
	}
	var m Migrations
	var errs fault.List
	if err == nil {
		m.From, err = parseColumns("/"+prefix+"_from", string(from), len(from), cpus)
	}
	errs.Add(err)
	to, err := r.host.Read(prefix+"_to", nil)
	if err == nil {
		m.To, err = parseColumns("/"+prefix+"_to", string(to), len(to), cpus)
	}
	errs.Add(err)
	return m, errs.Err()
}
