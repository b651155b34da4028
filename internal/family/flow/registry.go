// Package flow maps the flow counters that the embedding program registers.
//
// Flows differ from the kernel's counters in that we know when they end, and that a flow's whole life may fall between
// two collections. So this package keeps the total of each name itself, together with how much of it each of the SDK's
// readers has been given. The engine schedules the reads, and decides which running flows have a series.
package flow

import (
	"container/list"
	"errors"
	"fmt"
	"sync"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// maxEnded is how many names are remembered after their flows have ended. The API does not say how many readers there
// are, and one may not have collected yet, so we can never know that all of them have a flow's last reading.
const maxEnded = 10_000

var (
	errNoFlows = fault.Absent("flow counters", "none is registered", "only a program that embeds the library can export its own")

	errForgotten = &fault.Error{
		Subject: "flow counters",
		Cause:   fmt.Errorf("more than %d flows ended before every reader had collected them, and the oldest counts are lost", maxEnded),
		Remedy:  "use the same names again, or collect more often",
	}
	errNoRoom = &fault.Error{
		Subject: "flow counters",
		Cause:   errors.New("the limit on series leaves no room for some of their readings, which wait for a later collection and are lost if none has room"),
		Remedy:  "raise both the SDK's limit (WithCardinalityLimit) and ours (WithMaxSeries), or use the same names again",
	}
)

// Registry holds the flows. It is ready once an engine has called Family.
type Registry struct {
	env *collect.Env
	// wanted says that the filters select a metric of flows.
	wanted bool

	mu       sync.Mutex
	accounts map[string]*account
	// Each account is in one of these lists. The one that joined a list first is at its front.
	running, ended list.List
	// readers is how many of the SDK's readers are known to exist.
	readers      int
	reportedLoss bool
	reportedWait bool
	closed       bool
}

// Family is the collect.Family.
func (r *Registry) Family(env *collect.Env) []*collect.Source {
	r.env = env
	r.accounts = map[string]*account{}
	r.wanted = env.WantsFamily(semconv.FamilyFlow)
	if !r.wanted {
		return nil
	}
	return []*collect.Source{{Key: "flow", Family: semconv.FamilyFlow, Read: r.list}}
}

// list makes each running flow a source of its own, so that one that hangs does not stop the others.
func (r *Registry) list(out *collect.Output) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for account := range accountsIn(&r.running) {
		out.Child(account.flow.source)
	}
	// The list has no values of its own. It calls itself absent, so that a program without flows gets no rdma.reader.*
	// series for this family.
	return errNoFlows
}

// Close refuses further flows.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// exports reports whether a reading that is taken now could reach a reader.
func (r *Registry) exports() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.wanted && !r.closed
}

// Register adds a flow whose slots feed the named metrics.
func (r *Registry) Register(name string, slots []string, fill func([]uint64) error) (*Flow, error) {
	// Two names that differ only in bytes that cannot be exported would be one series.
	f := newFlow(r, text.Valid(name), slots, fill)
	// No collection may read the flow before it has its baseline.
	f.turn <- struct{}{}
	if err := r.add(f); err != nil {
		return nil, err
	}
	if r.env.CountFromZero && r.exports() {
		f.takeBaseline()
	} else {
		f.endTurn()
	}
	return f, nil
}

func (r *Registry) add(f *Flow) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the instrumentation has been shut down")
	}
	a := r.accounts[f.name]
	switch {
	case a == nil:
		a = &account{name: f.name}
		r.accounts[f.name] = a
	case a.flow != nil && a.flow.holdsName():
		return errors.New("the name is in use")
	default:
		r.ended.Remove(a.element)
	}
	a.flow = f
	a.inherited = a.total
	a.element = r.running.PushBack(a)
	f.account = a
	return nil
}

// end takes a flow out of future collections. It returns an error the first time that this pushes out a name whose
// counts have not been delivered.
func (r *Registry) end(f *Flow) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.ended.Swap(true) {
		return nil
	}
	r.running.Remove(f.account.element)
	f.account.element = r.ended.PushBack(f.account)
	if r.ended.Len() <= maxEnded {
		return nil
	}
	oldest := accountAt(r.ended.Front())
	r.forget(oldest)
	if r.reportedLoss || oldest.isDelivered(r.readers) {
		return nil
	}
	r.reportedLoss = true
	return errForgotten
}

// release lets go of a flow that will not be read again, and so of whatever its function refers to.
func (r *Registry) release(f *Flow) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := f.account
	if a.flow != f {
		return
	}
	a.flow = nil
	if a.total == (amounts{}) && r.accounts[a.name] == a {
		r.forget(a)
	}
}

// forget drops the account of a flow that has ended.
func (r *Registry) forget(a *account) {
	r.ended.Remove(a.element)
	delete(r.accounts, a.name)
}

// credit adds what a flow has counted to its account, and returns the account's new total.
func (r *Registry) credit(f *Flow, gained amounts) amounts {
	r.mu.Lock()
	defer r.mu.Unlock()
	for kind, amount := range gained {
		f.account.total[kind] += amount
	}
	return f.account.total
}

// ReportNoRoom tells the program's handler, once, that last readings have to wait because of the limit on series.
func (r *Registry) ReportNoRoom() {
	r.mu.Lock()
	reported := r.reportedWait
	r.reportedWait = true
	r.mu.Unlock()
	if !reported {
		r.report(errNoRoom)
	}
}

// report passes an error that arose outside a collection to the program's handler.
func (r *Registry) report(err error) {
	if err != nil && r.env.OnError != nil {
		r.env.OnError(fmt.Errorf("otelrdma: %w", err))
	}
}
