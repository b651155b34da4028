package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// hardwareMap reports the hardware counters of one port or device: those that its driver defines, and that the kernel
// shows in hw_counters/ (core/sysfs.c). Each is exported under its own name, and some also feed a vendor-neutral metric.
type hardwareMap struct {
	*device
	driver *driver
	// catchAllCounter and catchAllGauge take the counters that have no metric of their own.
	catchAllCounter *collect.Metric
	catchAllGauge   *collect.Metric
	feeds           []*activeFeed
	// skipsFeeds is set if no vendor-neutral metric is to be fed.
	skipsFeeds bool
	// routes has the counters that have been seen so far, by their names.
	routes map[string]*hardwareRoute
}

// These say whether a hardwareMap is to feed rdma.port.io and rdma.port.packets.
const (
	withTraffic    = true
	withoutTraffic = false
)

// hardwareRoute says where one hardware counter goes.
type hardwareRoute struct {
	metric *collect.Metric
	// catchAll is set if the metric is shared, so that an attribute has to carry the counter's name.
	catchAll bool
	// unknown is set if the driver's table has the name neither as a counter nor as a level. It is exported as a gauge.
	unknown  bool
	rule     series.Rule
	identity series.Identity
	// feeds are those that have the counter in one of their spellings.
	feeds []*activeFeed
}

// activeFeed is a metricFeed of one port or device.
type activeFeed struct {
	metricFeed
	metric *collect.Metric
	// chosen is the first spelling that was present, or nil before any was. It never changes: if a failed read
	// made the series move to another counter and back, both would count what happened in between.
	chosen []string
}

// chooseSpelling chooses the spelling that counters have, unless one has been chosen before.
func (f *activeFeed) chooseSpelling(counters []rdma.Counter) {
	if f.chosen == nil {
		f.chosen = f.spellingIn(counters)
	}
}

func newPortHardwareMap(d *device, driver *driver) *hardwareMap {
	return newHardwareMap(d, driver, d.metrics.hardwareCounter, d.metrics.hardwareGauge)
}

func newDeviceHardwareMap(d *device, driver *driver) *hardwareMap {
	h := newHardwareMap(d, driver, d.metrics.deviceCounter, d.metrics.deviceGauge)
	// An mlx5 device has counters only in switchdev mode, where they are its own (hw/mlx5/counters.c). Those of other
	// drivers may repeat what their ports count, and would then be in the vendor-neutral metrics twice.
	h.skipsFeeds = driver != mlx5
	return h
}

func newHardwareMap(d *device, driver *driver, catchAllCounter, catchAllGauge *collect.Metric) *hardwareMap {
	h := &hardwareMap{
		device:          d,
		driver:          driver,
		catchAllCounter: catchAllCounter,
		catchAllGauge:   catchAllGauge,
		routes:          map[string]*hardwareRoute{},
	}
	for _, feed := range driver.feeds {
		h.feeds = append(h.feeds, &activeFeed{metricFeed: feed, metric: collect.Named(feed.metricName)})
	}
	return h
}

// wants reports whether the named counter gives any metric that is selected.
func (h *hardwareMap) wants(name string) bool {
	route := h.route(name)
	return h.Wants(route.metric) || slices.ContainsFunc(route.feeds, func(feed *activeFeed) bool { return h.Wants(feed.metric) })
}

// wantsAny reports whether any metric is selected that the driver's counters could give.
func (h *hardwareMap) wantsAny(includeTraffic bool) bool {
	if h.Wants(h.catchAllCounter, h.catchAllGauge) {
		return true
	}
	if h.driver == mlx5 && h.WantsFamily(semconv.FamilyMLX5) {
		return true
	}
	return slices.ContainsFunc(h.feeds, func(feed *activeFeed) bool {
		return (includeTraffic || !feed.isTraffic()) && h.Wants(feed.metric)
	})
}

// route returns the route of the named counter. Finding one takes many comparisons with globs, so it is kept.
func (h *hardwareMap) route(name string) *hardwareRoute {
	route := h.routes[name]
	if route == nil {
		route = h.newRoute(name)
		h.routes[name] = route
	}
	return route
}

func (h *hardwareMap) newRoute(name string) *hardwareRoute {
	rule := h.driver.rule(name)
	route := &hardwareRoute{
		rule:     rule,
		identity: h.identityOf(name, rule),
		feeds:    h.feedsOf(name),
	}
	switch {
	case h.driver == mlx5 && h.metrics.mlx5ByCounter[name] != nil:
		route.metric = h.metrics.mlx5ByCounter[name]
	case h.onlyGrows(h.driver, name):
		route.metric = h.catchAllCounter
		route.catchAll = true
	default:
		route.metric = h.catchAllGauge
		route.catchAll = true
		route.unknown = !matches(h.driver.levels, name)
	}
	return route
}

// feedsOf returns the feeds that have the named counter in any of their spellings.
func (h *hardwareMap) feedsOf(name string) []*activeFeed {
	if h.skipsFeeds {
		return nil
	}
	var feeds []*activeFeed
	for _, feed := range h.feeds {
		if slices.Contains(slices.Concat(feed.spellings...), name) {
			feeds = append(feeds, feed)
		}
	}
	return feeds
}

// unknownNames returns the names of the counters that the driver's table does not have.
func (h *hardwareMap) unknownNames(counters []rdma.Counter) []string {
	var names []string
	for _, counter := range counters {
		if h.route(counter.Name).unknown {
			names = append(names, counter.Name)
		}
	}
	return names
}

// hasTraffic reports whether any of the counters gives bytes or packets.
func (h *hardwareMap) hasTraffic(counters []rdma.Counter) bool {
	return slices.ContainsFunc(counters, func(c rdma.Counter) bool {
		return slices.ContainsFunc(h.route(c.Name).feeds, (*activeFeed).isTraffic)
	})
}

// report sends each counter to its own metric, and to the vendor-neutral ones that it feeds.
func (h *hardwareMap) report(out *collect.Output, labels *collect.Labels, counters []rdma.Counter, includeTraffic bool) {
	for _, counter := range counters {
		if h.driver.isUndecodable(counter.Value) {
			out.Hold()
			continue
		}
		route := h.route(counter.Name)
		reading := series.Reading{
			Value:    counter.Value,
			Rule:     route.rule,
			Part:     series.Part{Name: counter.Name},
			Identity: route.identity,
		}
		ownLabels := labels
		if route.catchAll {
			ownLabels = labels.Text(semconv.CounterNameKey, counter.Name)
		}
		out.Count(route.metric, ownLabels, reading)

		for _, feed := range route.feeds {
			if feed.isTraffic() && !includeTraffic {
				continue
			}
			feed.chooseSpelling(counters)
			if slices.Contains(feed.chosen, counter.Name) {
				out.Count(feed.metric, labels.Text(semconv.DirectionKey, feed.direction), reading)
			}
		}
	}
}
