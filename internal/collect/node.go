package collect

import (
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
)

// node is the engine's state for one source: its task in the scheduler, its table of series, and how its last read went.
// The engine's lock guards all of it but out, which belongs to the running read.
type node struct {
	engine *Engine
	// parent is nil for the engine's top node, which has no source.
	parent   *node
	children []*node

	source *Source
	// replacement takes the place of source before the next read. It waits here because source may be in the middle of one.
	replacement *Source

	task   *schedule.Task
	table  *series.Table
	health *health
	out    Output

	reading bool
	removed bool
	// readAt is the time of the last read that gave anything.
	readAt time.Time
	// failure is set if the last read failed as a whole, or found the source absent.
	failure error
	// problems has the failures of the last read's parts, and its notes.
	problems []error
	// lateFailures has the subjects of the failures of a read that took the whole timeout, until those are tried again.
	lateFailures []string

	// sampling is nil until the source has asked to be sampled.
	sampling *sampling
	// sampleFailure is that of a sample since the last collection, if one has failed.
	sampleFailure error
}

func (e *Engine) newNode(parent *node, source *Source) *node {
	n := &node{
		engine: e,
		parent: parent,
		source: source,
		table:  series.NewTable(&e.registry, e.env.CountFromZero),
		health: e.health.attach(source),
		out:    Output{env: &e.env},
	}
	n.task = schedule.NewTask(n, e.scheduleOf(source))
	return n
}

func (e *Engine) scheduleOf(source *Source) schedule.Settings {
	settings := source.Schedule
	// If no later collection comes to use the result, this one has to wait for it.
	settings.Background = settings.Background && !e.env.OneShot
	return settings
}

// Name implements schedule.Job.
func (n *node) Name() string { return n.source.name() }

// walk visits n's descendants, parents before children, in the order in which they appeared.
func (n *node) walk(visit func(*node)) {
	for _, child := range n.children {
		visit(child)
		child.walk(visit)
	}
}

// setChildren makes the children match the sources. Those that stay keep their order, and new ones come after them.
func (n *node) setChildren(sources []*Source) {
	isCurrent := func(child *node, source *Source) bool { return child.source == source && child.replacement == nil }
	if slices.EqualFunc(n.children, sources, isCurrent) {
		return
	}
	unclaimed := make(map[string]*Source, len(sources))
	for _, source := range sources {
		unclaimed[source.Key] = source
	}
	children := make([]*node, 0, len(sources))
	for _, child := range n.children {
		source := unclaimed[child.source.Key]
		if source == nil {
			child.remove()
			continue
		}
		delete(unclaimed, source.Key)
		child.replaceSource(source)
		children = append(children, child)
	}
	for _, source := range sources {
		if unclaimed[source.Key] == source {
			delete(unclaimed, source.Key)
			children = append(children, n.engine.newNode(n, source))
		}
	}
	n.children = children

	tasks := make([]*schedule.Task, len(children))
	for i, child := range children {
		tasks[i] = child.task
	}
	n.engine.scheduler.SetChildren(n.task, tasks)
}

// replaceSource has source used from the next read on. A replacement that was never read has nothing to close.
func (n *node) replaceSource(source *Source) {
	if source == n.source && n.replacement == nil {
		return
	}
	n.replacement = source
	if source == n.source {
		n.replacement = nil
	}
	n.engine.scheduler.Change(n.task, n.engine.scheduleOf(source))
}

// remove ends the series of n and its descendants at once. If a read is running, that closes the source when it returns.
func (n *node) remove() {
	for _, child := range n.children {
		child.remove()
	}
	n.children = nil
	n.removed = true
	n.table.Clear()
	n.health.sources--
	if !n.reading {
		n.closeSource()
	}
}

// closeSource leaves the closing to a sample of the source, if one is running.
func (n *node) closeSource() {
	sampling := n.sampling
	n.sampling = nil
	if sampling != nil {
		sampling.stop()
	}
	if sampling != nil && sampling.running {
		sampling.closesSource = true
		return
	}
	n.close(n.source)
}

func (n *node) close(source *Source) {
	defer func() {
		if reason := recover(); reason != nil {
			n.health.countError(panicError(source, reason))
		}
	}()
	if source.Close != nil {
		source.Close()
	}
}

// owns reports whether a task is the source's read or its sample.
func (n *node) owns(task *schedule.Task) bool {
	return task == n.task || n.sampling != nil && task == n.sampling.task
}
