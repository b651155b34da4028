package collect

import (
	"fmt"
	"time"

	"github.com/otelrdma/otelrdma/internal/series"
)

// Result is all that the last collection has found. It is valid only during the call that it is given to.
type Result struct{ engine *Engine }

// Points visits every point that was read, also those that are not exported.
func (r Result) Points(visit func(*Point)) {
	r.engine.top.walk(func(n *node) { n.table.VisitAll(visit) })
}

// Statuses visits the status of each reader.
func (r Result) Statuses(visit func(Status)) {
	for _, h := range r.engine.health.ordered {
		visit(h.status())
	}
}

// Inspect shows the last collection, without reading anything. inspect runs under the engine's lock.
func (e *Engine) Inspect(inspect func(Result)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	inspect(Result{e})
}

// Derivation reports levels that follow from a collection's result. It runs under the engine's lock, and reads nothing.
type Derivation func(Result, *Output)

// Derive has a function called at the end of each collection. There is only one, and only a Family function may set it.
func (e *Env) Derive(derive Derivation) { e.derive = derive }

// derivedTable has the series that the Derivation has reported.
type derivedTable struct {
	engine *Engine
	out    Output
	table  *series.Table
}

func (d *derivedTable) init(e *Engine) {
	d.engine = e
	d.out.env = &e.env
	d.table = series.NewTable(&e.registry, false)
}

// update returns an error if the Derivation has panicked, which must not cost the collection its other points.
func (d *derivedTable) update(now time.Time) (err error) {
	env := &d.engine.env
	if env.derive == nil || d.engine.closed {
		return nil
	}
	defer func() {
		if reason := recover(); reason != nil {
			d.table.Clear()
			err = fmt.Errorf("otelrdma: checks: %w: %v", errPanic, reason)
		}
	}()
	d.out.reset()
	env.derive(Result{d.engine}, &d.out)
	d.table.Apply(&d.out.batch, series.Read{Time: now})
	d.table.Admit(env.limitForOwnSeries(), env.Exports, func(*Metric) {})
	return nil
}
