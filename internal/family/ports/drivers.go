package ports

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// driver says what a driver's hardware counters mean. The kernel gives neither their kind nor their width.
// The tables are in hardware_names.go.
type driver struct {
	name  string   // empty only for unknownDriver
	buses []string // how the names of its devices' bus drivers begin

	// hasStandard is set if the driver's traffic is in counters/ and in no hardware counter that is always there.
	hasStandard bool
	// countsNoTraffic is set if the driver has no counter of a port's traffic at all.
	countsNoTraffic bool
	// trafficWraps is set if the traffic in counters/ has 32 bits and wraps, where others' stops at its maximum.
	trafficWraps bool

	// These are lists of patterns, as matches takes them.
	growing string // counters that only grow
	levels  string // values that rise and fall, even if growing matches them too
	narrow  string // counters that wrap at 32 bits
	wide    string // counters that do not, even if narrow matches them too

	feeds []Feed
}

// Feed says which of a driver's counters give a vendor-neutral metric.
type Feed struct {
	Metric, Direction string
	// Spellings are the names under which versions of the driver have the value. Each is a list of counters to be
	// added up. A port uses the first spelling that it has, and never two.
	Spellings [][]string
}

func (f Feed) isTraffic() bool { return f.Metric == semconv.PortIO || f.Metric == semconv.PortPackets }

// feed takes each spelling as one name, or as several with " + " between them. A name may hold spaces.
func feed(metric string, spellings ...string) Feed {
	f := Feed{Metric: metric}
	for _, spelling := range spellings {
		f.Spellings = append(f.Spellings, strings.Split(spelling, " + "))
	}
	return f
}

// received is feed for the receiving direction of a metric.
func received(metric string, spellings ...string) Feed {
	f := feed(metric, spellings...)
	f.Direction = semconv.Receive
	return f
}

// sent is feed for the sending direction of a metric.
func sent(metric string, spellings ...string) Feed {
	f := feed(metric, spellings...)
	f.Direction = semconv.Transmit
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

// grows reports whether the named hardware counter is known to only grow.
func (f *family) grows(d *driver, name string) bool {
	if d == mlx5 {
		// The catalogue lists mlx5's counters. A representor's port has them with a prefix.
		return f.mlx5[strings.TrimPrefix(name, "vport_")] != nil
	}
	return matches(d.growing, name) && !matches(d.levels, name)
}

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

// Feeds visits what each driver gives to the vendor-neutral metrics, for the manual.
func Feeds(visit func(driver string, feeds []Feed)) {
	for _, d := range drivers {
		visit(d.name, d.feeds)
	}
}
