package collect

import (
	"context"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/semconv"
)

// Engine collects. It is safe for concurrent use, and does nothing between collections.
type Engine struct {
	env    Env
	kernel host.Kernel
	own    readerMetrics

	mu          sync.Mutex
	root        node
	round       *round // the one that is running
	ledger      ledger
	healths     []*health
	healthByKey map[healthKey]*health
	reporter    reporter
	rounds      uint64
	lastOrder   uint64
	scratch     Point
	closed      bool
}

// New checks the configuration and opens the root. With CountFromZero it takes the baseline; otherwise it reads nothing.
func New(config Config, families ...Family) (*Engine, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	k := config.Kernel
	if k == nil {
		var err error
		if k, err = root.Open(config.Root); err != nil {
			return nil, err
		}
	}
	e := &Engine{
		env:    Env{Config: config, Host: host.Bind(new(readers.Host), host.NewHost(k, config.MaxOpenFiles))},
		kernel: k, own: newReaderMetrics(),
		ledger:      ledger{admitted: make([]int, len(Catalogue()))},
		healthByKey: map[healthKey]*health{},
		reporter:    reporter{lastSeen: map[problemKey]time.Time{}},
	}
	for _, m := range Catalogue() {
		e.env.wanted = append(e.env.wanted, config.selects(m))
	}
	var sources []*Source
	for _, family := range families {
		sources = append(sources, family(&e.env)...)
	}
	e.setChildren(&e.root, sources)
	if config.CountFromZero {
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
	e.visitSeries(visit)
	e.visitHealth(visit)
}

// Histograms visits those of the last collection, without reading anything.
func (e *Engine) Histograms(visit func(*Point)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.visitSeries(func(p *Point) {
		if p.Metric.Kind == semconv.Histogram {
			visit(p)
		}
	})
}

func (e *Engine) visitSeries(visit func(*Point)) {
	e.root.walk(func(n *node) {
		for _, s := range n.table.ordered {
			if s.admitted {
				visit(&s.Point)
			}
		}
	})
}

func (e *Engine) refresh(ctx context.Context) {
	if player, ok := e.kernel.(host.Player); ok && player.Advance() {
		// A recording that starts over is one long rise: its first moment only sets the base.
		e.mu.Lock()
		e.root.walk(func(n *node) { n.rebase = true })
		e.mu.Unlock()
		e.runRound(ctx)
		player.Advance()
	}
	e.runRound(ctx)
}

func (e *Engine) runRound(ctx context.Context) {
	now := time.Now()
	deadline := now.Add(e.env.ReadTimeout)
	// The export shares the caller's deadline, and is lost if we use all of it.
	if limit, ok := ctx.Deadline(); ok && limit.Sub(now)/2 < e.env.ReadTimeout {
		deadline = now.Add(limit.Sub(now) / 2)
	}
	if e.env.Uninterrupted {
		ctx = context.WithoutCancel(ctx)
	}

	e.mu.Lock()
	if running := e.round; running != nil || e.closed {
		e.mu.Unlock()
		if running != nil {
			running.join(ctx, deadline)
		}
		return
	}
	e.rounds++
	r := &round{engine: e, number: e.rounds, began: now, slots: 1, idle: make(chan struct{}), settled: make(chan struct{})}
	e.round = r
	e.kernel.Hold()
	r.enqueue(e.root.children...)
	r.staff()
	e.mu.Unlock()

	r.wait(ctx, deadline)
	e.kernel.Release()

	e.mu.Lock()
	r.end()
	now = time.Now()
	e.settle(r, now)
	news := e.reporter.news(e.healths, now)
	e.round = nil
	e.mu.Unlock()
	close(r.settled)
	if e.env.OnError != nil {
		tell(e.env.OnError, news)
	}
}

// join waits for a round that another collection is running.
func (r *round) join(ctx context.Context, deadline time.Time) {
	timer := time.NewTimer(time.Until(deadline) + slotTime)
	defer timer.Stop()
	select {
	case <-r.settled:
	case <-ctx.Done():
	case <-timer.C:
	}
}

// Close ends every series and gives back all descriptors, but for those of a stuck read, which go when it returns.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.closed = true
	e.setChildren(&e.root, nil)
	e.healths = nil
	e.mu.Unlock()
	return e.kernel.Close()
}
