package ports

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// netdevDriver has the ethtool statistics of one Ethernet driver that we export. A netdev can have thousands, most of
// them for single queues. The tables are in statistics_names.go.
type netdevDriver struct {
	name string
	// rdma is the name of the RDMA driver of the same adapters.
	rdma string
	// uniqueNames is set if no other driver uses these names. They are then understood under any RDMA driver, such as
	// Soft-RoCE. A name like rx_pause is not, because it means different things in different drivers.
	uniqueNames bool
	patterns    []pattern
}

// pattern describes one statistic, or several whose names differ only in a direction or a number.
// Statistics that get the same metric and attributes are added up.
type pattern struct {
	// In name, "{rx,tx}" stands for the direction, and "N" for a priority or a lane. Both become attributes.
	name   string
	metric string
	// scale converts the statistic to the metric's unit. It is 0 if they have the same.
	scale uint64
	rule  series.Rule
	// key and value are an attribute that the statistic always gets. A name with "{rx,tx}" cannot have one.
	key   attribute.Key
	value string
	// supersededBy is another name for the same value, which is used instead if the netdev has both.
	supersededBy string
}

// statistic says where one ethtool statistic goes. Its fields are those of its pattern, with the placeholders filled in.
type statistic struct {
	metric *collect.Metric
	scale  uint64
	rule   series.Rule
	key    attribute.Key
	value  string
	// numberKey and number are the priority or the lane. number is -1 if the statistic has neither.
	numberKey    attribute.Key
	number       int
	supersededBy string
}

// isTraffic reports whether the statistic feeds rdma.port.io or rdma.port.packets, which are of the family port.
func (s *statistic) isTraffic() bool { return s.metric.Family != semconv.FamilyEthtool }

func (s *statistic) isSuperseded(values []ethtool.Statistic) bool {
	if s.supersededBy == "" {
		return false
	}
	return slices.ContainsFunc(values, func(v ethtool.Statistic) bool { return v.Name == s.supersededBy })
}

// statisticsTable has the statistics of one driver by their names.
type statisticsTable map[string]*statistic

// add enters every name that the pattern stands for.
func (t statisticsTable) add(p pattern) {
	s := statistic{
		metric:       collect.Named(p.metric),
		scale:        max(p.scale, 1),
		rule:         p.rule,
		key:          p.key,
		value:        p.value,
		numberKey:    semconv.PriorityKey,
		number:       -1,
		supersededBy: p.supersededBy,
	}
	if p.metric == semconv.PhyLaneErrors {
		s.numberKey = semconv.LaneKey
	}
	if !strings.Contains(p.name, "{rx,tx}") {
		t.addEachNumber(p.name, s)
		return
	}
	s.key = semconv.DirectionKey
	for word, direction := range map[string]string{"rx": semconv.Receive, "tx": semconv.Transmit} {
		s.value = direction
		t.addEachNumber(strings.ReplaceAll(p.name, "{rx,tx}", word), s)
	}
}

// addEachNumber enters a name once or, if it has an "N", once for each priority or lane.
func (t statisticsTable) addEachNumber(name string, s statistic) {
	const prioritiesOrLanes = 8
	if !strings.Contains(name, "N") {
		t[name] = &s
		return
	}
	for number := range prioritiesOrLanes {
		numbered := s
		numbered.number = number
		t[strings.ReplaceAll(name, "N", strconv.Itoa(number))] = &numbered
	}
}

func (t statisticsTable) hasAny(values []ethtool.Statistic) bool {
	return slices.ContainsFunc(values, func(v ethtool.Statistic) bool { return t[v.Name] != nil })
}

// statisticsTables has a table for each of netdevDrivers, in the same order.
var statisticsTables = sync.OnceValue(func() []statisticsTable {
	tables := make([]statisticsTable, len(netdevDrivers))
	for i, d := range netdevDrivers {
		tables[i] = statisticsTable{}
		for _, p := range d.patterns {
			tables[i].add(p)
		}
	}
	return tables
})

// wantsAnyStatistic reports whether the metric of any statistic is selected. Traffic does not count, because it is
// taken from a netdev only where the port itself has none.
func wantsAnyStatistic(env *collect.Env) bool {
	for _, table := range statisticsTables() {
		for _, s := range table {
			if !s.isTraffic() && env.Wants(s.metric) {
				return true
			}
		}
	}
	return false
}

// statisticsTableFor returns the one table by which a netdev's statistics are read, or nil if none fits them.
// It prefers a table that goes with the port's RDMA driver.
func statisticsTableFor(rdmaDriver *driver, values []ethtool.Statistic) statisticsTable {
	tables := statisticsTables()
	for i, d := range netdevDrivers {
		if d.rdma == rdmaDriver.name && tables[i].hasAny(values) {
			return tables[i]
		}
	}
	for i, d := range netdevDrivers {
		if d.uniqueNames && tables[i].hasAny(values) {
			return tables[i]
		}
	}
	return nil
}
