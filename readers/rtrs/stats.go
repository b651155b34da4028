package rtrs

import (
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
		traffic, ok = parseTraffic(path.role, strings.Fields(content))
		return ok
	})
	return traffic, err
}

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
	for i, field := range []*uint64{&t.Reads, &t.ReadBytes, &t.Writes, &t.WriteBytes, &inflight, &t.Failovers}[:min(len(words), 6)] {
		var ok bool
		if *field, ok = text.Uint(words[i]); !ok {
			return Traffic{}, false
		}
	}
	// After a reset with requests outstanding it goes below zero, and says nothing any more.
	if len(words) > 4 && int32(inflight) >= 0 {
		t.Inflight = int(int32(inflight))
	}
	return t, true
}

// Connected reads the state of a client's path.
func (r *Reader) Connected(path Path) (connected bool, err error) {
	err = r.parse(path.dir+"/state", "connected or disconnected", func(content string) bool {
		connected = content == "connected"
		return connected || content == "disconnected"
	})
	return connected, err
}

// Heartbeat reads the round trip of a client's last heartbeat, not of its I/O. It is 0 before the first.
func (r *Reader) Heartbeat(path Path) (latency time.Duration, err error) {
	err = r.parse(path.dir+"/cur_latency", "nanoseconds", func(content string) bool {
		nanoseconds, ok := text.Uint(strings.TrimSpace(strings.TrimSuffix(content, "ns")))
		if ok && nanoseconds < 1<<63-1 { // the largest stands for "none yet"
			latency = time.Duration(nanoseconds)
		}
		return ok
	})
	return latency, err
}

// Reconnects counts a client's attempts to connect again. Both wrap.
type Reconnects struct{ Succeeded, Failed uint32 }

// Reconnects reads a client path's reconnects.
func (r *Reader) Reconnects(path Path) (reconnects Reconnects, err error) {
	err = r.parse(path.dir+"/stats/reconnects", "two counts", func(content string) bool {
		words := strings.Fields(content)
		if len(words) < 2 {
			return false
		}
		if words[0] == "-1" { // before the first connect
			words[0] = "0"
		}
		succeeded, succeededOK := text.Uint32(words[0])
		failed, failedOK := text.Uint32(words[1])
		reconnects = Reconnects{succeeded, failed}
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
	if fault.IsAbsent(err) { // up to Linux 5.15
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
