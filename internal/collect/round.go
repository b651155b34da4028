package collect

import (
	"container/heap"
	"context"
	"slices"
	"time"
)

const (
	slots       = 8                      // reads at once
	slotTime    = 100 * time.Millisecond // after which a read no longer counts against them
	soloTime    = 250 * time.Microsecond // that one worker has to itself: enough for a host with nothing to read
	fairPick    = 8                      // every so many picks go to whoever has waited longest, so that no rank starves
	budgetShare = 8                      // of the deadline that a background read is waited for
)

// round is one pass over the sources. The engine's lock guards it.
type round struct {
	engine  *Engine
	number  uint64
	began   time.Time
	queues  [ranks]queue
	picks   int
	slots   int // in use at present
	workers []*worker
	parked  []*Lane
	over    bool
	idle    chan struct{} // closed when there is nothing left to wait for
	settled chan struct{} // closed when the results are ready
}

// worker is a goroutine that reads one source after another.
type worker struct {
	node      *node
	evicted   bool // its read has given up its slot
	abandoned bool // and is not waited for
}

// queue has the least recently read node first.
type queue []*node

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].before(q[j]) }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(n any)        { *q = append(*q, n.(*node)) } //nolint:errcheck // only nodes are pushed

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (n *node) before(other *node) bool {
	if order := n.startedAt.Compare(other.startedAt); order != 0 {
		return order < 0
	}
	return n.order < other.order
}

func (r *round) enqueue(nodes ...*node) {
	for _, n := range nodes {
		heap.Push(&r.queues[n.source.Rank], n)
	}
}

// descend queues what is read after n. That includes the children of reads that the last deadline overtook:
// if those waited for their parent's next turn, it could meet the deadline every time.
func (r *round) descend(n *node) {
	r.enqueue(n.children...)
	for _, late := range n.overtaken {
		r.enqueue(late.children...)
	}
	n.overtaken = nil
}

func (r *round) queued() (count int) {
	for _, q := range r.queues {
		count += len(q)
	}
	return count
}

// pick starts the next read, if there is one whose lane is free.
func (r *round) pick() *node {
	for !r.over && r.queued() > 0 {
		var from *queue
		for rank := range r.queues {
			if q := &r.queues[rank]; len(*q) > 0 && (from == nil || r.picks%fairPick == fairPick-1 && (*q)[0].before((*from)[0])) {
				from = q
			}
		}
		n, _ := heap.Pop(from).(*node)
		if n.removed || n.reading || n.lastRound == r.number {
			continue
		}
		n.adoptNext()
		lane := n.lane()
		if lane.busy != nil {
			if lane.waiting = append(lane.waiting, n); len(lane.waiting) == 1 {
				r.parked = append(r.parked, lane)
			}
			continue
		}
		r.picks++
		lane.busy, n.reading, n.startedAt, n.lastRound = n, true, time.Now(), r.number
		if n.wasLate { // if it always is, its children would never have their turn
			r.descend(n)
		}
		return n
	}
	return nil
}

// staff starts workers for what is queued, and ends the round if nothing is left.
func (r *round) staff() {
	active, awaited := 0, 0
	for _, w := range r.workers {
		active += int(Flag(!w.evicted))
		awaited += int(Flag(!w.abandoned))
	}
	for ; active < r.slots; active++ {
		n := r.pick()
		if n == nil {
			break
		}
		w := new(worker)
		r.assign(w, n)
		r.workers = append(r.workers, w)
		awaited += int(Flag(!w.abandoned))
		go r.work(w)
	}
	if awaited == 0 && r.queued() == 0 && !r.over {
		r.over = true
		close(r.idle)
	}
}

func (r *round) assign(w *worker, n *node) {
	w.node, w.evicted = n, false
	w.abandoned = r.isBackground(n) && n.took > r.budget() // it would only run out again
}

func (r *round) isBackground(n *node) bool { return n.source.Background && !r.engine.env.OneShot }
func (r *round) budget() time.Duration     { return r.engine.env.ReadTimeout / budgetShare }

func (r *round) work(w *worker) {
	for n := w.node; n != nil; {
		var next *node
		n.read(func(err error) { next = r.finish(w, err) })
		n = next
	}
}

// finish commits a worker's read and returns its next.
func (r *round) finish(w *worker, err error) (next *node) {
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	n, lane := w.node, w.node.lane()
	r.engine.commit(n, err, time.Now())
	lane.busy = nil
	// A late read frees its lane for the round that is running now.
	if current := r.engine.round; current != nil && !current.over && len(lane.waiting) > 0 {
		current.enqueue(lane.waiting[0])
		if lane.waiting = lane.waiting[1:]; current != r {
			current.staff()
		}
	}
	if n.wasLate = r.over && !n.removed && n.took >= r.engine.env.ReadTimeout/2; !r.over {
		r.descend(n)
	} else if listing := n.listing(); listing != nil && !n.wasLate {
		listing.overtaken = append(listing.overtaken, n)
	}
	if !w.evicted && !isPanic(err) { // after runtime.Goexit this goroutine cannot go on
		next = r.pick()
	}
	if next != nil {
		r.assign(w, next)
	} else {
		r.workers = slices.DeleteFunc(r.workers, func(other *worker) bool { return other == w })
	}
	r.staff()
	return next
}

// wait returns when every read has ended or time is up, and meanwhile takes slots from slow reads.
func (r *round) wait(ctx context.Context, deadline time.Time) {
	timer := time.NewTimer(min(soloTime, time.Until(deadline)))
	defer timer.Stop()
	for {
		select {
		case <-r.idle:
			return
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		now := time.Now()
		if !now.Before(deadline) {
			return
		}
		timer.Reset(min(r.evict(now), deadline.Sub(now)))
	}
}

// evict returns how soon it has to look again.
func (r *round) evict(now time.Time) time.Duration {
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	r.slots = slots
	soonest := min(slotTime, r.budget())
	passed := func(limit, age time.Duration) bool {
		if age < limit {
			soonest = min(soonest, limit-age)
		}
		return age >= limit
	}
	for _, w := range r.workers {
		age := now.Sub(w.node.startedAt)
		w.evicted = passed(slotTime, age)
		w.abandoned = w.abandoned || r.isBackground(w.node) && passed(r.budget(), age)
	}
	r.staff()
	return soonest
}

// end stops further reads. Those in flight go on, and commit when they return.
func (r *round) end() {
	r.over = true
	for _, lane := range r.parked {
		lane.waiting = nil
	}
	r.queues, r.parked = [ranks]queue{}, nil
}
