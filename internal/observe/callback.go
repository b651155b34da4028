package observe

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// observe is the callback. One serves all instruments, because the SDK runs callbacks one after another, so that the
// deadlines of several would add up.
//
// It never fails. After an error the SDK exports nothing at all, not even the host application's own metrics.
func (r *Registration) observe(ctx context.Context, observer metric.Observer) error {
	defer func() {
		if reason := recover(); reason != nil {
			otel.Handle(fmt.Errorf("otelrdma: panic while observing: %v", reason))
		}
	}()
	reader := readerOf(observer)
	history := r.state.historyOf(reader)
	history.mu.Lock()
	defer history.mu.Unlock()
	// Readers that we cannot tell apart share a history, and may collect at the same time. So for them, a collection
	// has to begin under the same lock as it is observed.
	if reader == unknownReader {
		history.advance(r.instruments.counters)
	}

	c := collection{Registration: r, observer: observer, history: history}
	r.engine.Collect(ctx, c.observePoint)
	r.flows.Offer(history.number, c.observeRestOfFlow)
	if c.lackedRoom {
		r.flows.ReportNoRoom()
	}
	return nil
}

// collection is one run of the callback, for one reader.
type collection struct {
	*Registration
	observer metric.Observer
	history  *history
	// lackedRoom says that the limit on series has kept a flow's reading out.
	lackedRoom bool
}

func (c *collection) observePoint(p *collect.Point) {
	switch {
	case c.instruments.of(p.Metric) == nil:
		// This is a histogram, which its Producer exports.
	case p.Metric.Family == semconv.FamilyFlow:
		c.observeFlow(p)
	case p.Metric.Family == "":
		c.observeReaderHealth(p)
	default:
		c.observeValue(p, readingOf(p, c.origin))
	}
}

func (c *collection) observeValue(p *collect.Point, r reading) {
	if p.Metric.Kind != semconv.Counter {
		c.instruments.observeLevel(c.observer, p)
		return
	}
	total, show := c.history.counters[p.Metric.Index].follow(p.Labels.Set(), r)
	if show {
		c.instruments.observeTotal(c.observer, p.Metric, total, optionsOf(p.Labels))
	}
}

// observeReaderHealth observes a point of an rdma.reader metric.
//
// A registration can have a reader of a family that it has not selected: a port without traffic counters takes them
// from ethtool. If another registration on the provider has that family, the SDK would add up the points of both, and
// rdma.reader.up would be 2. Both make the same call, so we leave the series to the one that has the family.
func (c *collection) observeReaderHealth(p *collect.Point) {
	r := readingOf(p, c.origin)
	family := semconv.Family(textOf(p, semconv.ReaderNameKey))
	if !c.selected.hasFamily(family) {
		device := textOf(p, semconv.DeviceNameKey)
		if c.state.isRunning(func(other *selection) bool { return other.reportsReader(p.Metric, family, device) }) {
			return
		}
		r.start = startsUnknown
	}
	c.observeValue(p, r)
}

// observeFlow observes a flow that has a series in the engine. The value comes from the registry of flows, which also
// knows what earlier flows of the same name have counted.
func (c *collection) observeFlow(p *collect.Point) {
	gained, earlier := c.flows.Take(c.history.number, textOf(p, semconv.FlowNameKey), p.Metric)
	// Like any series, one that begins again does so at the counter's own value, unless it counts from zero.
	var base int64
	if !c.engine.Env().CountFromZero {
		base = earlier
	}
	total, show := c.history.counters[p.Metric.Index].add(p.Labels.Set(), base, gained)
	if show {
		c.instruments.observeTotal(c.observer, p.Metric, total, optionsOf(p.Labels))
	}
}

// observeRestOfFlow observes counts that no series of the engine has brought, above all the last reading of a flow that
// has ended. It returns false if they have to wait for the next collection.
func (c *collection) observeRestOfFlow(name string, m *collect.Metric, gained int64) bool {
	history := &c.history.counters[m.Index]
	limit := c.engine.Env().MaxSeries
	if limit > 0 && len(history.current) >= limit {
		c.lackedRoom = true
		return false
	}
	attributes := attribute.NewSet(semconv.FlowNameKey.String(name))
	if history.has(seriesKey{attributes: attributes.Equivalent()}) {
		// The flow was read again after this collection had observed it.
		return false
	}
	total, show := history.add(attributes, 0, gained)
	if show {
		c.instruments.observeTotal(c.observer, m, total, []metric.ObserveOption{metric.WithAttributeSet(attributes)})
	}
	return true
}

// textOf returns the value of one of a point's attributes, or "" if it has none with that key.
func textOf(p *collect.Point, key attribute.Key) string {
	attributes := p.Labels.Set()
	value, _ := attributes.Value(key)
	return value.AsString()
}
