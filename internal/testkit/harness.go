package testkit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Log keeps the errors that are passed to an error handler.
type Log struct {
	mu       sync.Mutex
	messages []error
}

// Handle is the error handler to give to the code under test.
func (l *Log) Handle(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.messages = append(l.messages, err)
}

// Take returns the messages since the last call.
func (l *Log) Take() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	messages := l.messages
	l.messages = nil
	return messages
}

// Want checks the messages since the last call. There must be one for each fragment, in the same order, that contains it.
// With no fragments it checks that nothing was logged.
func (l *Log) Want(t testing.TB, fragments ...string) {
	t.Helper()
	messages := l.Take()
	if !slices.EqualFunc(messages, fragments, func(err error, fragment string) bool { return strings.Contains(err.Error(), fragment) }) {
		t.Errorf("messages:\n%v\nwant one for each of %q", errors.Join(messages...), fragments)
	}
}

// Collector is an engine whose every collection is checked against the catalogue.
type Collector struct {
	*collect.Engine
	Log Log
	t   testing.TB
}

// NewCollector reads k with the library's defaults, as changed by the options.
func NewCollector(t testing.TB, k host.Kernel, options ...func(*collect.Config)) *Collector {
	t.Helper()
	c := &Collector{t: t}
	config := collect.DefaultConfig()
	config.Kernel = k
	config.OnError = c.Log.Handle
	for _, option := range options {
		option(&config)
	}
	engine, err := families.NewEngine(config)
	if err != nil {
		t.Fatal(err)
	}
	c.Engine = engine
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// Points collects once.
func (c *Collector) Points() Points {
	c.t.Helper()
	points := Points(snapshot.Take(context.Background(), c.Engine))
	Conform(c.t, points)
	return points
}

// Want collects once and checks the lines; see Points.Want.
func (c *Collector) Want(lines ...string) {
	c.t.Helper()
	c.Points().Want(c.t, lines...)
}

// WantConfirmed collects twice before it checks the lines, since a fall or a wrap counts only once the next reading agrees.
func (c *Collector) WantConfirmed(lines ...string) {
	c.t.Helper()
	c.Points()
	c.Want(lines...)
}

// Conform checks what must be true of every collection: no series appears twice, every attribute is in the catalogue, and no
// reader has panicked. The reader of flows may panic, because it runs the caller's code.
func Conform(t testing.TB, points Points) {
	t.Helper()
	seen := map[string]bool{}
	for _, p := range points {
		if seen[p.Series()] {
			t.Errorf("twice: %s", p.Series())
		}
		seen[p.Series()] = true
		for _, kv := range p.Attributes.ToSlice() {
			if !slices.Contains(collect.Named(p.Name).Attributes, kv.Key) {
				t.Errorf("%s has %s, which the catalogue does not list", p.Name, kv.Key)
			}
		}
		if p.Name == semconv.ReaderErrors && p.Attribute(semconv.ErrorTypeKey) == "panic" && p.Attribute(semconv.ReaderNameKey) != "flow" {
			t.Errorf("a reader panicked: %s", p.Series())
		}
	}
}

// PerCPU is an option for NewCollector that gives each CPU a series of its own.
func PerCPU(c *collect.Config) { c.PerCPU = true }

// FromZero is an option for NewCollector that makes counters start at 0, and not at the kernel's value.
func FromZero(c *collect.Config) { c.CountFromZero = true }

// Everything is an option for NewCollector that switches on everything that is opt-in, except unsafe reads.
func Everything(c *collect.Config) {
	c.PerCPU = true
	c.EBPF = true
	c.RDSPeers = true
	c.Owners = true
	c.Optics = true
	c.Neighbors = true
	c.EnterNamespaces = true
}
