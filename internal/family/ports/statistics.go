package ports

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// netdevDriver has the chosen ethtool statistics of one Ethernet driver. A netdev can have thousands, most of them for
// single queues. The tables are in statistics_names.go.
type netdevDriver struct {
	name string
	rdma string // the name of the RDMA driver of the same adapters
	// uniqueNames is set if no other driver uses these names. They are then understood under any RDMA driver, such as
	// Soft-RoCE. A name like rx_pause means different things in different drivers, and is not.
	uniqueNames bool
	patterns    []pattern
}

// pattern stands for several names. In name, "{rx,tx}" gives the direction, and "N" is a priority or a lane.
// Statistics with the same metric and attributes are added up.
type pattern struct {
	name, metric string
	scale        uint64
	rule         series.Rule
	key          attribute.Key
	value        string
	// supersededBy is another spelling of the same value, which is used instead if the netdev has both.
	supersededBy string
}

// statistic says where one ethtool statistic goes.
type statistic struct {
	metric       *collect.Metric
	key          attribute.Key
	value        string
	numberKey    attribute.Key
	number       int // -1 for none
	scale        uint64
	rule         series.Rule
	supersededBy string
}

func (s *statistic) isSuperseded(values []ethtool.Statistic) bool {
	return s.supersededBy != "" && slices.ContainsFunc(values, func(v ethtool.Statistic) bool { return v.Name == s.supersededBy })
}

// statisticsTable has the statistics of one driver by their names.
type statisticsTable map[string]*statistic

// add enters every name that the pattern stands for.
func (t statisticsTable) add(p pattern) {
	const prioritiesOrLanes = 8
	for short, direction := range map[string]string{"rx": semconv.Receive, "tx": semconv.Transmit} {
		for number := range prioritiesOrLanes {
			s := &statistic{
				metric: collect.Named(p.metric), key: p.key, value: p.value, numberKey: semconv.PriorityKey, number: -1,
				scale: max(p.scale, 1), rule: p.rule, supersededBy: p.supersededBy,
			}
			if strings.Contains(p.name, "{rx,tx}") {
				s.key, s.value = semconv.DirectionKey, direction
			}
			if strings.Contains(p.name, "N") {
				s.number = number
			}
			if p.metric == semconv.PhyLaneErrors {
				s.numberKey = semconv.LaneKey
			}
			name := strings.ReplaceAll(p.name, "{rx,tx}", short)
			t[strings.ReplaceAll(name, "N", strconv.Itoa(number))] = s
		}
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

// statistics returns those of all drivers.
func statistics() []*statistic {
	var all []*statistic
	for _, table := range statisticsTables() {
		all = slices.AppendSeq(all, maps.Values(table))
	}
	return all
}

// statisticsTableFor returns the one table by which a netdev's statistics are read, or nil if none fits them.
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

// Statistics visits the name of each chosen ethtool statistic and its metric, for the manual.
func Statistics(visit func(driver, name, metric string)) {
	for _, d := range netdevDrivers {
		for _, p := range d.patterns {
			visit(d.name, p.name, p.metric)
		}
	}
}

// report exports the statistics that are in the table of the netdev's driver. It says whether there were any, and
// whether they stood in for the port's traffic.
func (m *member) report(out *collect.Output, values []ethtool.Statistic) (known, gaveTraffic bool) {
	ofPort := m.labels(out)
	ofNetdev := ofPort.Text(semconv.InterfaceKey, m.netdev)
	standsIn := m.trafficBy.Load() == byNetdev || m.lacksTraffic.Load()
	table := statisticsTableFor(m.driver, values)
	for _, value := range values {
		s := table[value.Name]
		if s == nil || s.isSuperseded(values) {
			continue
		}
		known = true
		labels := ofNetdev
		if s.metric.Family != semconv.FamilyEthtool {
			if !standsIn || !m.claimTraffic(byNetdev) {
				continue
			}
			if gaveTraffic = true; !m.inBond {
				labels = ofPort
			}
		}
		labels = labels.Text(s.key, s.value).Int(s.numberKey, s.number)
		if s.metric.Kind == semconv.Gauge {
			s.reportGauge(out, labels, value)
		} else {
			out.Count(s.metric, labels, series.Reading{Value: value.Value, Scale: s.scale, Rule: s.rule, Part: series.Part{Name: value.Name}})
		}
	}
	return known, gaveTraffic
}

func (s *statistic) reportGauge(out *collect.Output, labels *collect.Labels, value ethtool.Statistic) {
	switch {
	case s.scale == series.Percent && value.Value > 100:
		// The register has 32 bits, so a failed device's answer of all ones looks like any other number.
		out.Fail(fault.Malformed("ethtool statistic "+value.Name, "a percentage", strconv.FormatUint(value.Value, 10)))
	case s.metric.IsFloat():
		out.ScaledLevel(s.metric, labels, value.Value, s.scale)
	default:
		out.Level(s.metric, labels, value.Value)
	}
}
