package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// hardwareMap sends a driver's hardware counters to their metrics.
type hardwareMap struct {
	*family
	driver         *driver
	counter, gauge *collect.Metric // for those without a metric of their own
	catchAllOnly   bool
	routes         map[string]*route
	want           func(name string) bool
}

type route struct {
	metric   *collect.Metric
	catchAll bool
	rule     collect.Rule
	feeds    []resolvedFeed
}

type resolvedFeed struct {
	metric    *collect.Metric
	direction string
	isTraffic bool
}

func newHardwareMap(f *family, driver *driver, counter, gauge *collect.Metric) *hardwareMap {
	h := &hardwareMap{family: f, driver: driver, counter: counter, gauge: gauge, routes: map[string]*route{}}
	h.want = func(name string) bool {
		r := h.route(name)
		return f.Wants(r.metric) || slices.ContainsFunc(r.feeds, func(feed resolvedFeed) bool { return f.Wants(feed.metric) })
	}
	return h
}

// wantsAny reports whether anything is selected that the driver's counters could give, with or without traffic.
func (h *hardwareMap) wantsAny(traffic bool) bool {
	return h.Wants(h.counter, h.gauge) || h.driver == mlx5 && h.WantsFamily(semconv.FamilyMLX5) ||
		slices.ContainsFunc(h.driver.feeds, func(f Feed) bool { return (traffic || !f.isTraffic()) && h.Wants(collect.Named(f.Metric)) })
}

func (h *hardwareMap) route(name string) *route {
	if r := h.routes[name]; r != nil {
		return r
	}
	r := &route{metric: h.gauge, catchAll: true, rule: h.driver.rule(name)}
	if own := h.mlx5[name]; own != nil && h.driver == mlx5 {
		r.metric, r.catchAll = own, false
	} else if h.grows(h.driver, name) {
		r.metric = h.counter
	}
	for _, f := range h.driver.feeds {
		if !h.catchAllOnly && slices.Contains(f.Counters, name) {
			r.feeds = append(r.feeds, resolvedFeed{collect.Named(f.Metric), f.Direction, f.isTraffic()})
		}
	}
	h.routes[name] = r
	return r
}

func (h *hardwareMap) hasTraffic(counters []rdma.Counter) bool {
	return slices.ContainsFunc(counters, func(c rdma.Counter) bool {
		return slices.ContainsFunc(h.route(c.Name).feeds, func(f resolvedFeed) bool { return f.isTraffic })
	})
}

func (h *hardwareMap) report(out *collect.Output, labels *collect.Labels, counters []rdma.Counter, withTraffic bool) {
	for _, counter := range counters {
		if counter.Value == invalid {
			out.Fail(readers.ErrAbsent)
			continue
		}
		r, series := h.route(counter.Name), labels
		if r.catchAll {
			series = labels.Text(semconv.CounterNameKey, counter.Name)
		}
		reading := collect.Reading{Value: counter.Value, Rule: r.rule, Part: collect.Part{Name: counter.Name}}
		if r.metric == h.gauge {
			out.Level(r.metric, series, counter.Value)
		} else {
			out.Count(r.metric, series, reading)
		}
		for _, feed := range r.feeds {
			if withTraffic || !feed.isTraffic {
				out.Count(feed.metric, labels.Text(semconv.DirectionKey, feed.direction), reading)
			}
		}
	}
}

// invalid is how ionic's firmware marks a counter that it could not read.
const invalid = 1<<64 - 1
