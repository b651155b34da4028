package ports

import (
	"math"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// driver says what a driver's hardware counters mean. The kernel gives neither their kind nor their width.
// The tables are in hardware_names.go.
type driver struct {
	// name is that of the RDMA driver. It is empty only for unknownDriver.
	name string
	// buses has the prefixes of the names of the bus drivers that its devices' functions are bound to.
	buses []string

	// hasStandard is set if the driver's traffic is in counters/ and in no hardware counter that is always there.
	hasStandard bool
	// countsNoTraffic is set if the driver has no counter of a port's traffic at all.
	countsNoTraffic bool
	// trafficWraps is set if the traffic in counters/ has 32 bits and wraps. With other drivers it stops at its maximum.
	trafficWraps bool
	// hasCurrentTraffic is set if the driver fetches the bytes among its hardware counters anew for each read, with one
	// firmware command at most. They can then be sampled for peaks. bnxt_re gives what its adapter last wrote to memory,
	// and efa sends four commands.
	hasCurrentTraffic bool

	// The next four are lists of globs, in the form that [matches] takes.

	// growing matches the counters that only grow.
	growing string
	// levels matches the values that rise and fall. It takes precedence over growing.
	levels string
	// narrow matches the counters that wrap at 32 bits.
	narrow string
	// wide matches counters of 64 bits. It takes precedence over narrow.
	wide string

	feeds []metricFeed
}

// metricFeed says which of a driver's counters give a vendor-neutral metric.
type metricFeed struct {
	metricName string
	// direction is empty for a metric that has none.
	direction string
	// spellings are the names under which versions of the driver have the value. Each is a list of counters to be
	// added up. A port uses the first spelling that it has, and never two.
	spellings [][]string
}

func (f metricFeed) isTraffic() bool {
	return f.metricName == semconv.PortIO || f.metricName == semconv.PortPackets
}

// spellingIn returns the first spelling of which any name is among counters, or nil.
func (f metricFeed) spellingIn(counters []rdma.Counter) []string {
	for _, spelling := range f.spellings {
		if slices.ContainsFunc(counters, func(c rdma.Counter) bool { return slices.Contains(spelling, c.Name) }) {
			return spelling
		}
	}
	return nil
}

// spellingOf is spellingIn for the driver's feed of one metric and direction.
func (d *driver) spellingOf(metricName, direction string, counters []rdma.Counter) []string {
	for _, f := range d.feeds {
		if f.metricName == metricName && f.direction == direction {
			return f.spellingIn(counters)
		}
	}
	return nil
}

// feed takes each spelling as one name, or as several with " + " between them. A name may hold spaces.
func feed(metricName string, spellings ...string) metricFeed {
	f := metricFeed{metricName: metricName}
	for _, spelling := range spellings {
		f.spellings = append(f.spellings, strings.Split(spelling, " + "))
	}
	return f
}

// received is feed for the receiving direction of a metric.
func received(metricName string, spellings ...string) metricFeed {
	f := feed(metricName, spellings...)
	f.direction = semconv.Receive
	return f
}

// sent is feed for the sending direction of a metric.
func sent(metricName string, spellings ...string) metricFeed {
	f := feed(metricName, spellings...)
	f.direction = semconv.Transmit
	return f
}

// matches reports whether name matches one of the globs in patterns, which have white space between them.
// A space within a name is therefore written as "?".
func matches(patterns, name string) bool {
	return patterns != "" && collect.Filter{Include: strings.Fields(patterns)}.Allows(name)
}

// rule says what a fall of the named counter means.
func (d *driver) rule(name string) series.Rule {
	if matches(d.narrow, name) && !matches(d.wide, name) {
		return series.Wraps
	}
	return series.Wide
}

// isUndecodable reports whether a hardware counter's value is the driver's marker for a counter that it cannot decode.
//
// The engine takes all ones for the answer of a failed device, and reports a failure. But a healthy ionic gives all ones,
// at every read, for a counter whose layout it does not understand (ionic_v1_stat_val in hw/ionic/ionic_hw_stats.c).
// It also adds such markers up over the queue pairs of a counter set, which gives a little less than all ones.
func (d *driver) isUndecodable(value uint64) bool {
	return d == ionic && value > math.MaxInt64
}

// onlyGrows reports whether the named hardware counter is known to only grow.
func (s *shared) onlyGrows(d *driver, name string) bool {
	if d == mlx5 {
		// The catalogue lists mlx5's counters. A representor's port has them with a prefix.
		return s.metrics.mlx5ByCounter[strings.TrimPrefix(name, "vport_")] != nil
	}
	return matches(d.growing, name) && !matches(d.levels, name)
}

// drivers lists the RDMA drivers that are known.
var drivers = []*driver{
	mlx5, mlx4, bnxt, irdma, ionic, hns, efa, erdma, mana, omniPath("hfi1"), omniPath("hfi2"), cxgb4, rxe,

	// These have counters/ and no hardware counters.
	{name: "mthca", buses: []string{"ib_mthca"}, hasStandard: true},
	{name: "qib", buses: []string{"ib_qib"}, hasStandard: true},
	{name: "ocrdma", buses: []string{"be2net"}, hasStandard: true, trafficWraps: true},

	// These count nothing. qedr has counters/, but answers none of the queries behind its files (hw/qedr/verbs.c).
	{name: "qedr", buses: []string{"qede"}, countsNoTraffic: true},
	{name: "usnic", buses: []string{"enic"}, countsNoTraffic: true},
	{name: "vmw_pvrdma", buses: []string{"vmw_pvrdma"}, countsNoTraffic: true},
	{name: "siw", buses: []string{"siw"}, countsNoTraffic: true},
}

// unknownDriver stands for any other driver. All of its hardware counters are exported as gauges.
var unknownDriver = &driver{}

// driverNamed returns the RDMA driver of a device whose parent is bound to the named bus driver.
func driverNamed(bus string) *driver {
	for _, d := range drivers {
		if slices.ContainsFunc(d.buses, func(prefix string) bool { return strings.HasPrefix(bus, prefix) }) {
			return d
		}
	}
	return unknownDriver
}

// isSoftware reports whether the driver has no adapter of its own, and runs on any netdev.
func (d *driver) isSoftware() bool { return d == rxe || d.name == "siw" }
