package recording

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
)

// replay is a host.Kernel that answers from a moment. A recorded path is only ever a key in a map, and is never opened.
type replay struct {
	current func() *Moment
}

func (r replay) Ask(call host.Call) error {
	encoded, err := r.current().Questions[call.Section()].Get(call.Key())
	if err != nil {
		return err
	}
	return decodeValue(encoded, call.Answer())
}

func (r replay) ReadFile(path string, buffer []byte) ([]byte, error) {
	content, err := r.current().Files.Get(path)
	return append(buffer[:0], content...), err
}

func (r replay) List(path string) ([]host.Entry, error) {
	entries, err := r.current().Directories.Get(path)
	return slices.Clone(entries), err
}

func (r replay) Identify(path string) (uint64, error) { return r.current().IDs.Get(path) }
func (r replay) LinkName(path string) (string, error) { return r.current().Links.Get(path) }

func (r replay) Enter(namespace host.Namespace) host.Kernel {
	return replay{current: func() *Moment {
		if inside := r.current().Inside[namespace.ID]; inside != nil {
			return inside
		}
		return new(Moment)
	}}
}

func (replay) Hold()        {}
func (replay) Release()     {}
func (replay) Close() error { return nil }

// Player is a host.Kernel that shows a recording's moments in turn. It stays at the last one unless it loops.
type Player struct {
	replay
	recording *Recording
	loops     bool
	moment    atomic.Pointer[Moment]

	mu   sync.Mutex
	next int
}

// Play returns a Player that shows the first moment.
func (r *Recording) Play(loop bool) *Player {
	p := &Player{recording: r, loops: loop && len(r.moments) > 1}
	p.replay = replay{current: p.moment.Load}
	p.moment.Store(r.moment(0))
	return p
}

// Time returns when the current moment was recorded.
func (p *Player) Time() time.Time { return p.moment.Load().Time }

// Advance implements host.Player.
func (p *Player) Advance() (rewound bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next == len(p.recording.moments) {
		if !p.loops {
			return false
		}
		p.next = 0
		rewound = true
	}
	p.moment.Store(p.recording.moment(p.next))
	p.next++
	return rewound
}
