package recording

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// Replay is a Kernel that answers from whichever moment the function gives. A recorded path is only ever a key in a map.
type Replay func() *Moment

func key[T uint32 | int](number T) string { return strconv.FormatInt(int64(number), 10) }

func copyInto(into, counters []nldev.Counter, err error) ([]nldev.Counter, error) {
	return append(into[:0], counters...), err
}

func (Replay) Hold()        {}
func (Replay) Release()     {}
func (Replay) Close() error { return nil }

func (now Replay) ReadFile(path string, buffer []byte) ([]byte, error) {
	content, err := now().Files.get(path)
	return append(buffer[:0], content...), err
}

func (now Replay) List(path string) ([]host.Entry, error) {
	entries, err := now().Directories.get(path)
	return slices.Clone(entries), err
}

func (now Replay) Identify(path string) (uint64, error)  { return now().IDs.get(path) }
func (now Replay) LinkName(path string) (string, error)  { return now().Links.get(path) }
func (now Replay) Devices() ([]nldev.Device, error)      { return now().Devices.get(All) }
func (now Replay) RDSPerCPU() ([]bpf.Row, error)         { return now().EBPF.get(RDS) }
func (now Replay) NFSServerTrace() ([]bpf.Row, error)    { return now().EBPF.get(Server) }
func (now Replay) Namespaces() ([]host.Namespace, error) { return now().Namespaces.get(All) }

func (now Replay) PortStatus(port nldev.Port, _ nldev.Status) (nldev.Status, error) {
	return now().Status.get(PortKey(port))
}

func (now Replay) PortCounters(port nldev.Port, into []nldev.Counter) ([]nldev.Counter, error) {
	counters, err := now().Counters.get(PortKey(port))
	return copyInto(into, counters, err)
}

func (now Replay) OptionalCounters(port nldev.Port) ([]nldev.Counter, error) {
	return now().Optional.get(PortKey(port))
}

func (now Replay) Resources(device uint32, into []nldev.Counter) ([]nldev.Counter, error) {
	counters, err := now().Resources.get(key(device))
	return copyInto(into, counters, err)
}

func (now Replay) Ownership(device uint32) (nldev.Ownership, error) {
	return now().Ownership.get(key(device))
}

func (now Replay) CounterSets(device uint32) (nldev.Ownership, error) { return now.Ownership(device) }

func (now Replay) RDSTable(option int, buffer []byte) (host.Rows, error) {
	rows, err := now().RDS.get(key(option))
	rows.Data = append(buffer[:0], rows.Data...)
	return rows, err
}

func (now Replay) Ethtool(netdev string, last []nldev.Counter) ([]nldev.Counter, error) {
	counters, err := now().Ethtool.get(netdev)
	return copyInto(last, counters, err)
}

func (now Replay) Process(pid uint32) (host.Process, error) { return now().Processes.get(key(pid)) }

func (now Replay) Enter(namespace host.Namespace) host.Kernel {
	return Replay(func() *Moment {
		if inside := now().Inside[namespace.ID]; inside != nil {
			return inside
		}
		return new(Moment)
	})
}

// Player shows a recording's moments in turn, and stays at the last unless it loops.
type Player struct {
	Replay
	recording *Recording
	loops     bool
	current   atomic.Pointer[Moment]

	mu   sync.Mutex
	next int
}

// Play starts at the first moment.
func (r *Recording) Play(loop bool) *Player {
	p := &Player{recording: r, loops: loop && len(r.moments) > 1}
	p.Replay = p.current.Load
	p.current.Store(r.moment(0))
	return p
}

// Time returns when the current moment was recorded.
func (p *Player) Time() time.Time { return p.current.Load().Time }

// Advance implements host.Player.
func (p *Player) Advance() (rewound bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next == len(p.recording.moments) {
		if !p.loops {
			return false
		}
		p.next, rewound = 0, true
	}
	p.current.Store(p.recording.moment(p.next))
	p.next++
	return rewound
}
