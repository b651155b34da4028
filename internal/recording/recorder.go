package recording

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

// noAnswer is the error of a read that had not returned when the moment was taken.
const noAnswer = "no answer while recording"

// Recorder is a Kernel that notes the answers of another in one moment.
type Recorder struct {
	inner  host.Kernel
	rules  fileRules
	mu     *sync.Mutex // It guards the moment, and is shared with the Recorders of other namespaces.
	moment *Moment
}

// NewRecorder starts a moment. Closing the Recorder leaves inner open.
func NewRecorder(inner host.Kernel) *Recorder {
	return &Recorder{
		inner:  inner,
		rules:  declaredFileRules(),
		mu:     new(sync.Mutex),
		moment: &Moment{Time: time.Now().UTC().Truncate(time.Millisecond)},
	}
}

// Moment returns what has been noted so far. It is a copy, because reads may still be running.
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

// pending is the place in a moment for the answer to a read that is under way.
type pending[T any] struct {
	mu      *sync.Mutex
	answers *Answers[T]
	key     string
}

// begin notes a read as unanswered, which is how it stays if it hangs.
func begin[T any](r *Recorder, answers *Answers[T], key string) pending[T] {
	p := pending[T]{mu: r.mu, answers: answers, key: text.Valid(key)}
	p.mu.Lock()
	defer p.mu.Unlock()
	answers.Set(p.key, Answer[T]{Error: noAnswer})
	return p
}

// finish notes the outcome. The value must share no memory with what the reader gets.
func (p pending[T]) finish(value T, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil:
		p.answers.Set(p.key, Answer[T]{Value: value})
	case fault.IsAbsent(err):
		delete(*p.answers, p.key)
	default:
		p.answers.Set(p.key, Failure[T](err))
	}
}

// Ask implements host.Kernel.
func (r *Recorder) Ask(call host.Call) error {
	r.mu.Lock()
	answers := r.moment.section(call.Section())
	r.mu.Unlock()

	note := begin(r, &answers, call.Key())
	if err := r.inner.Ask(call); err != nil {
		note.finish(nil, err)
		return err
	}
	note.finish(encodeValue(call.Answer()))
	return nil
}

// ReadFile implements host.Files.
func (r *Recorder) ReadFile(path string, buffer []byte) ([]byte, error) {
	note := begin(r, &r.moment.Files, path)
	content, err := r.inner.ReadFile(path, buffer)
	note.finish(text.Valid(r.rules.excerpt(path, content)), err)
	return content, err
}

// List implements host.Files.
func (r *Recorder) List(path string) ([]host.Entry, error) {
	note := begin(r, &r.moment.Directories, path)
	entries, err := r.inner.List(path)
	noted := make([]host.Entry, len(entries))
	for i, entry := range entries {
		noted[i] = host.Entry{Name: text.Valid(entry.Name), ID: entry.ID}
	}
	note.finish(noted, err)
	return entries, err
}

// Identify implements host.Files.
func (r *Recorder) Identify(path string) (uint64, error) {
	note := begin(r, &r.moment.IDs, path)
	id, err := r.inner.Identify(path)
	note.finish(id, err)
	return id, err
}

// LinkName implements host.Files.
func (r *Recorder) LinkName(path string) (string, error) {
	note := begin(r, &r.moment.Links, path)
	target, err := r.inner.LinkName(path)
	note.finish(text.Valid(target), err)
	return target, err
}

// Enter implements host.Kernel.
func (r *Recorder) Enter(namespace host.Namespace) host.Kernel {
	inner := r.inner.Enter(namespace)
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Recorder{inner: inner, rules: r.rules, mu: r.mu, moment: r.moment.namespace(namespace.ID)}
}

// Hold implements host.Kernel.
func (r *Recorder) Hold() { r.inner.Hold() }

// Release implements host.Kernel.
func (r *Recorder) Release() { r.inner.Release() }

// Close implements host.Kernel. The inner Kernel stays open for the next moment.
func (r *Recorder) Close() error { return nil }

// Unwrap implements host.Wrapper.
func (r *Recorder) Unwrap() host.Kernel { return r.inner }
