package recording

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Recorder is a Kernel that notes another's answers in one moment.
type Recorder struct {
	inner  host.Kernel
	mu     *sync.Mutex
	moment *Moment
}

// NewRecorder starts a moment. Closing the Recorder leaves inner open.
func NewRecorder(inner host.Kernel) *Recorder {
	return &Recorder{inner: inner, mu: new(sync.Mutex), moment: &Moment{Time: time.Now().UTC().Truncate(time.Millisecond)}}
}

// Moment returns a copy of what has been noted, as reads may still be in flight.
func (r *Recorder) Moment() (*Moment, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	encoded, err := json.Marshal(r.moment)
	if err != nil {
		return nil, err
	}
	m := new(Moment)
	return m, json.Unmarshal(encoded, m)
}

// note asks a question and stores what keep makes of the answer, which must share no memory that the asker reuses.
// Names are stored as they would be exported, since JSON cannot hold invalid UTF-8.
func note[T, S any](r *Recorder, answers *Answers[S], key string, ask func() (T, error), keep func(T) S) (T, error) {
	key = text.Valid(key)
	r.mu.Lock()
	answers.Set(key, Answer[S]{Error: "no answer while recording"})
	r.mu.Unlock()

	value, err := ask()

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		answers.Set(key, Answer[S]{Value: keep(value)})
	case fault.IsAbsent(err):
		delete(*answers, key)
	default:
		answers.Set(key, Failure[S](err))
	}
	return value, err
}

func same[T any](value T) T { return value }

func each[T any](change func(T) T) func([]T) []T {
	return func(items []T) []T {
		changed := make([]T, len(items))
		for i, item := range items {
			changed[i] = change(item)
		}
		return changed
	}
}

func (r *Recorder) Hold()        { r.inner.Hold() }
func (r *Recorder) Release()     { r.inner.Release() }
func (r *Recorder) Close() error { return nil }

// Unwrap implements host.Wrapper.
func (r *Recorder) Unwrap() host.Kernel { return r.inner }

func (r *Recorder) ReadFile(path string, buffer []byte) ([]byte, error) {
	return note(r, &r.moment.Files, path, func() ([]byte, error) { return r.inner.ReadFile(path, buffer) },
		func(content []byte) string { return text.Valid(excerpt(path, content)) })
}

func (r *Recorder) List(path string) ([]host.Entry, error) {
	return note(r, &r.moment.Directories, path, func() ([]host.Entry, error) { return r.inner.List(path) },
		each(func(e host.Entry) host.Entry { return host.Entry{Name: text.Valid(e.Name), ID: e.ID} }))
}

func (r *Recorder) Identify(path string) (uint64, error) {
	return note(r, &r.moment.IDs, path, func() (uint64, error) { return r.inner.Identify(path) }, same)
}

func (r *Recorder) LinkName(path string) (string, error) {
	return note(r, &r.moment.Links, path, func() (string, error) { return r.inner.LinkName(path) }, text.Valid)
}

func (r *Recorder) Devices() ([]nldev.Device, error) {
	return note(r, &r.moment.Devices, All, r.inner.Devices,
		each(func(d nldev.Device) nldev.Device {
			return nldev.Device{Name: text.Valid(d.Name), Index: d.Index, Parent: text.Valid(d.Parent)}
		}))
}

func (r *Recorder) PortStatus(port nldev.Port, last nldev.Status) (nldev.Status, error) {
	return note(r, &r.moment.Status, PortKey(port), func() (nldev.Status, error) { return r.inner.PortStatus(port, last) },
		func(status nldev.Status) nldev.Status {
			status.Netdev = text.Valid(status.Netdev)
			return status
		})
}

func (r *Recorder) PortCounters(port nldev.Port, into []nldev.Counter) ([]nldev.Counter, error) {
	return note(r, &r.moment.Counters, PortKey(port), func() ([]nldev.Counter, error) { return r.inner.PortCounters(port, into) }, slices.Clone)
}

func (r *Recorder) OptionalCounters(port nldev.Port) ([]nldev.Counter, error) {
	return note(r, &r.moment.Optional, PortKey(port), func() ([]nldev.Counter, error) { return r.inner.OptionalCounters(port) }, same)
}

func (r *Recorder) Resources(device uint32, into []nldev.Counter) ([]nldev.Counter, error) {
	return note(r, &r.moment.Resources, key(device), func() ([]nldev.Counter, error) { return r.inner.Resources(device, into) }, slices.Clone)
}

func (r *Recorder) Ownership(device uint32) (nldev.Ownership, error) {
	return note(r, &r.moment.Ownership, key(device), func() (nldev.Ownership, error) { return r.inner.Ownership(device) }, same)
}

// CounterSets is not noted: only doctor asks it, and a recording with owners has the answer as a part of Ownership.
func (r *Recorder) CounterSets(device uint32) (nldev.Ownership, error) {
	return r.inner.CounterSets(device)
}

func (r *Recorder) RDSTable(option int, buffer []byte) (host.Rows, error) {
	return note(r, &r.moment.RDS, key(option), func() (host.Rows, error) { return r.inner.RDSTable(option, buffer) },
		func(rows host.Rows) host.Rows { return host.Rows{Size: rows.Size, Data: bytes.Clone(rows.Data)} })
}

func (r *Recorder) RDSPerCPU() ([]bpf.Row, error) {
	return note(r, &r.moment.EBPF, RDS, r.inner.RDSPerCPU, same)
}

func (r *Recorder) NFSServerTrace() ([]bpf.Row, error) {
	return note(r, &r.moment.EBPF, Server, r.inner.NFSServerTrace, same)
}

func (r *Recorder) Ethtool(netdev string, last []nldev.Counter) ([]nldev.Counter, error) {
	return note(r, &r.moment.Ethtool, netdev, func() ([]nldev.Counter, error) { return r.inner.Ethtool(netdev, last) }, slices.Clone)
}

func (r *Recorder) Process(pid uint32) (host.Process, error) {
	return note(r, &r.moment.Processes, key(pid), func() (host.Process, error) { return r.inner.Process(pid) },
		func(p host.Process) host.Process {
			return host.Process{Name: text.Valid(p.Name), Cgroups: text.Valid(p.Cgroups)}
		})
}

func (r *Recorder) Namespaces() ([]host.Namespace, error) {
	return note(r, &r.moment.Namespaces, All, r.inner.Namespaces, same)
}

func (r *Recorder) Enter(namespace host.Namespace) host.Kernel {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.moment.Inside == nil {
		r.moment.Inside = map[uint64]*Moment{}
	}
	if r.moment.Inside[namespace.ID] == nil {
		r.moment.Inside[namespace.ID] = new(Moment)
	}
	return &Recorder{inner: r.inner.Enter(namespace), mu: r.mu, moment: r.moment.Inside[namespace.ID]}
}
