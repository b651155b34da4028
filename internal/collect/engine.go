package collect

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/semconv"
)

// Engine collects. It is safe for concurrent use. Between collections it starts nothing, but for samples.
type Engine struct {
	env       Env
	kernel    host.Kernel
	scheduler *schedule.Scheduler
	createdAt time.Time
	// closing is closed by Close.
	closing chan struct{}

	// mu guards the fields below and all nodes. It is never held during a read. The scheduler's own lock is taken after it.
	mu       sync.Mutex
	top      node
	registry series.Registry
	health   healthTable
	derived  derivedTable
	reporter reporter
	// sampled has the sources that are being sampled, by the gates of their devices. Each gate in it has a goroutine.
	sampled map[*schedule.Gate][]*sampling
	// running is the collection that is reading now, or nil.
	running *collection
	closed  bool
}

// collection is one pass over the sources, which callers that come at the same time share.
type collection struct {
	began time.Time
	// limit is the time that it has for its reads.
	limit time.Duration
	// cancelled says that its caller gave up early. It may be read once done is closed.
	cancelled bool
	done      chan struct{}
}

// New checks the configuration and opens the root. It collects once if it needs a baseline for CountFromZero, or has to
// find what there is to sample. Otherwise it reads nothing.
func New(config Config, families ...Family) (*Engine, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	kernel := config.Kernel
	if kernel == nil {
		var err error
		kernel, err = root.Open(config.Root)
		if err != nil {
			return nil, err
		}
	}
	e := &Engine{
		kernel:    kernel,
		scheduler: schedule.New(config.ReadTimeout),
		createdAt: time.Now(),
		closing:   make(chan struct{}),
		sampled:   map[*schedule.Gate][]*sampling{},
	}
	e.top.engine = e
	e.health.init(&e.registry)
	e.derived.init(e)
	e.env = Env{Config: config, Host: host.Bind(new(readers.Host), host.NewHost(kernel, config.MaxOpenFiles))}
	for _, m := range Catalogue() {
		e.env.read = append(e.env.read, config.Reads(m))
		e.env.exported = append(e.env.exported, config.Selects(m))
	}

	var sources []*Source
	for _, family := range families {
		sources = append(sources, family(&e.env)...)
	}
	e.top.setChildren(sources)
	if config.CountFromZero || e.env.Samples() {
		e.refresh(context.Background())
	}
	return e, nil
}

// Env returns what the families were given.
func (e *Engine) Env() *Env { return &e.env }

// Collect reads every source within the deadline and visits the points, in a stable order. If another
// collection is running, it shares that one's reads. visit runs under the engine's lock, and must not call the engine.
func (e *Engine) Collect(ctx context.Context, visit func(*Point)) {
	e.refresh(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.top.walk(func(n *node) { n.table.Visit(visit) })
	e.derived.table.Visit(visit)
	e.health.table.Visit(visit)
}

// Histograms visits those of the last collection, without reading anything.
func (e *Engine) Histograms(visit func(*Point)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.top.walk(func(n *node) {
		n.table.Visit(func(p *Point) {
			if p.Metric.Kind == semconv.Histogram {
				visit(p)
			}
		})
	})
}

// refresh brings the series up to date.
func (e *Engine) refresh(ctx context.Context) {
	player, isRecording := e.kernel.(host.Player)
	hasRewound := isRecording && player.Advance()
	if hasRewound {
		// The recording has started over. Its first moment only sets a new base, so that the totals go on rising.
		e.mu.Lock()
		e.top.walk(func(n *node) { n.table.Rebase() })
		e.mu.Unlock()
		e.runOrJoin(ctx)
		player.Advance()
	}
	e.runOrJoin(ctx)
}

// runOrJoin runs a collection, or waits for the one that is running.
func (e *Engine) runOrJoin(ctx context.Context) {
	limit := e.env.ReadTimeout
	// The export has to fit into the caller's time too, and is lost if the reads use all of that.
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	deadline := time.Now().Add(limit)
	for {
		c, isNew := e.currentCollection(deadline)
		if c == nil {
			return
		}
		if isNew {
			e.run(ctx, c)
			return
		}
		// What a cancelled collection has left unread, this caller has to read itself.
		if !c.wait(ctx, deadline) || !c.cancelled {
			return
		}
	}
}

// currentCollection returns the running collection, or else a new one that the caller must run. It returns nil after Close.
func (e *Engine) currentCollection(deadline time.Time) (c *collection, isNew bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, false
	}
	if e.running != nil {
		return e.running, false
	}
	now := time.Now()
	e.running = &collection{began: now, limit: deadline.Sub(now), done: make(chan struct{})}
	return e.running, true
}

// wait reports whether the collection ended in time.
func (c *collection) wait(ctx context.Context, deadline time.Time) bool {
	// A collection with the same deadline needs a moment after that to finish its accounts.
	const grace = 100 * time.Millisecond
	timer := time.NewTimer(time.Until(deadline) + grace)
	defer timer.Stop()
	select {
	case <-c.done:
		return true
	case <-ctx.Done():
	case <-timer.C:
	}
	return false
}

func (e *Engine) run(ctx context.Context, c *collection) {
	e.kernel.Hold()
	e.scheduler.Collect(ctx, c.began.Add(c.limit))
	e.kernel.Release()

	e.mu.Lock()
	c.cancelled = errors.Is(ctx.Err(), context.Canceled)
	now := time.Now()
	e.assess(c, now)
	messages := e.reporter.newMessages(e.health.ordered, c, now)
	if err := e.derived.update(now); err != nil {
		isNew := e.reporter.isNew(problemKey{errorType: errorType(err)}, now)
		if isNew {
			messages = append(messages, err)
		}
	}
	e.running = nil
	e.mu.Unlock()

	close(c.done)
	if e.env.OnError != nil {
		deliver(e.env.OnError, messages)
	}
}

// Close ends every series and gives back all descriptors, but for those of a stuck read, which go when it returns.
func (e *Engine) Close() error {
	e.mu.Lock()
	if !e.closed {
		close(e.closing)
	}
	e.closed = true
	e.top.setChildren(nil)
	e.derived.table.Clear()
	e.health.clear()
	e.mu.Unlock()
	return e.kernel.Close()
}
