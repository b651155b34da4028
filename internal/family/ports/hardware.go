package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// hardwareMap sends the hardware counters of one port or device to their metrics.
type hardwareMap struct {
	*device
	driver         *driver
	counter, gauge *collect.Metric // for those without a metric of their own
	catchAllOnly   bool            // no vendor-neutral metric is fed
	routes         map[string]*route
	feeds          []*activeFeed
	want           func(name string) bool
}

// route says where one hardware counter goes.
type route struct {
	metric   *collect.Metric
	catchAll bool // the metric is shared, and an attribute has the counter's name
	unknown  bool
	rule     series.Rule
	identity series.Identity
	feeds    []*activeFeed // those that have the counter in one of their spellings
}

// activeFeed is a Feed of one port or device.
type activeFeed struct {
	Feed
	metric *collect.Metric
	// chosen is the first spelling that was present, or nil before any was. It never changes: if a failed read
	// made the series move to another counter and back, both would count what happened in between.
	chosen []string
}

// takes reports whether the named counter, which is one of counters, belongs to the feed's spelling.
func (f *activeFeed) takes(name string, counters []rdma.Counter) bool {
	if f.chosen == nil {
		f.chosen = firstPresent(f.Spellings, counters)
	}
	return slices.Contains(f.chosen, name)
}

// firstPresent returns the first spelling of which any name is among counters.
func firstPresent(spellings [][]string, counters []rdma.Counter) []string {
	for _, spelling := range spellings {
		if slices.ContainsFunc(counters, func(c rdma.Counter) bool { return slices.Contains(spelling, c.Name) }) {
			return spelling
		}
	}
	return nil
}

func newHardwareMap(d *device, driver *driver, counter, gauge *collect.Metric) *hardwareMap {
	h := &hardwareMap{device: d, driver: driver, counter: counter, gauge: gauge, routes: map[string]*route{}}
	for _, feed := range driver.feeds {
		h.feeds = append(h.feeds, &activeFeed{Feed: feed, metric: collect.Named(feed.Metric)})
	}
	h.want = func(name string) bool {
		r := h.route(name)
		return d.Wants(r.metric) || slices.ContainsFunc(r.feeds, func(feed *activeFeed) bool { return d.Wants(feed.metric) })
	}
	return h
}

// wantsAny reports whether anything is selected that the driver's counters could give, with or without traffic.
func (h *hardwareMap) wantsAny(traffic bool) bool {
	if h.Wants(h.counter, h.gauge) || h.driver == mlx5 && h.WantsFamily(semconv.FamilyMLX5) {
		return true
	}
	return slices.ContainsFunc(h.feeds, func(f *activeFeed) bool { return (traffic || !f.isTraffic()) && h.Wants(f.metric) })
}

// unknown reports whether the driver's table has the name neither as a counter nor as a level.
// Such a value is exported as a gauge.
func (h *hardwareMap) unknown(name string) bool { return h.route(name).unknown }

func (h *hardwareMap) route(name string) *route {
	if r := h.routes[name]; r != nil {
		return r
	}
	r := &route{metric: h.gauge, catchAll: true, rule: h.driver.rule(name)}
	r.identity = h.identityOf(name, r.rule)
	switch {
	case h.driver == mlx5 && h.mlx5[name] != nil:
		r.metric, r.catchAll = h.mlx5[name], false
	case h.grows(h.driver, name):
		r.metric = h.counter
	default:
		r.unknown = !matches(h.driver.levels, name)
	}
	for _, feed := range h.feeds {
		if !h.catchAllOnly && slices.Contains(slices.Concat(feed.Spellings...), name) {
			r.feeds = append(r.feeds, feed)
		}
	}
	h.routes[name] = r
	return r
}

// hasTraffic reports whether any of the counters gives bytes or packets.
func (h *hardwareMap) hasTraffic(counters []rdma.Counter) bool {
	return slices.ContainsFunc(counters, func(c rdma.Counter) bool {
		return slices.ContainsFunc(h.route(c.Name).feeds, (*activeFeed).isTraffic)
	})
}

// report sends each counter to its own metric, and to the vendor-neutral ones that it feeds.
func (h *hardwareMap) report(out *collect.Output, labels *collect.Labels, counters []rdma.Counter, withTraffic bool) {
	for _, counter := range counters {
		if counter.Value == invalid {
			out.Fail(readers.ErrAbsent)
			continue
		}
		r := h.route(counter.Name)
		ofCounter := labels
		if r.catchAll {
			ofCounter = labels.Text(semconv.CounterNameKey, counter.Name)
		}
		reading := series.Reading{Value: counter.Value, Rule: r.rule, Part: series.Part{Name: counter.Name}, Identity: r.identity}
		out.Count(r.metric, ofCounter, reading)
		for _, feed := range r.feeds {
			if (withTraffic || !feed.isTraffic()) && feed.takes(counter.Name, counters) {
				out.Count(feed.metric, labels.Text(semconv.DirectionKey, feed.Direction), reading)
			}
		}
	}
}

// invalid is how ionic's firmware marks a counter that it could not read.
const invalid = 1<<64 - 1
