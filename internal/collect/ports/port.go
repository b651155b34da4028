package ports

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// port is what the sources of one port share.
type port struct {
	*device
	number      int
	driver      *driver
	representor bool

	// retrainings changes when the link has, and its speed may have.
	retrainings atomic.Uint64
	// lacksTraffic is set while neither counters/ nor a hardware counter gives the port's traffic.
	lacksTraffic atomic.Bool
	// trafficBy settles for good which source gives it, as two would export one series twice.
	trafficBy atomic.Int32
}

const (
	byPort = iota + 1
	byNetdev
)

func (p *port) claimTraffic(by int32) bool {
	return p.trafficBy.CompareAndSwap(0, by) || p.trafficBy.Load() == by
}

// errNoCounters has one subject for all ports, so that it is said once.
var errNoCounters = &fault.Error{
	Subject: "port counters", Cause: errors.New("sysfs has no counters/ directory, as is the case in a container's own /sys"),
	Remedy: "mount the host's /sys read-only at /host/sys and set the root to /host",
}

func (p *port) labels(out *collect.Output) *collect.Labels {
	return p.device.labels(out).Int(semconv.PortNumberKey, p.number)
}

func (p *port) source(what string, lane *collect.Lane, read func(*collect.Output) error) *collect.Source {
	source := p.device.source(what+" of port "+strconv.Itoa(p.number), lane, read)
	if p.representor {
		source.Rank = collect.Virtual
	}
	return source
}

// portReader reads a port's counters.
type portReader struct {
	*port
	reader         *rdma.Port
	hardware       *hardwareMap
	link, owners   *collect.Source
	readsStandard  bool
	readsHardware  bool
	wantStandard   func(string) bool
	standardWorked bool // counters/ has given traffic
	optional       []string
	optionalAt     time.Time
}

func (d *device) newPort(number int, driver *driver, first, switchdev bool) *collect.Source {
	r := &portReader{
		port:     &port{device: d, number: number, driver: driver, representor: switchdev && !first},
		reader:   d.rdma.Port(number),
		hardware: newHardwareMap(d.family, driver, d.hardwareCounter, d.hardwareGauge),
	}
	wantsStandard := d.Wants(d.io, d.packets, d.hardwareCounter)
	for _, m := range d.standard {
		wantsStandard = wantsStandard || d.Wants(m)
	}
	notExcluded := collect.Filter{Exclude: d.Metrics.Exclude}.Allows
	r.wantStandard = func(name string) bool {
		m := r.standardTarget(name).metric
		return d.Wants(m) || d.Wants(d.saturated) && notExcluded(m.Name)
	}
	// A representor's counters/ repeats the uplink's, and the uplink's vport_ counters are never refreshed.
	r.readsStandard = !r.representor && (wantsStandard || d.Wants(d.saturated))
	r.readsHardware = (r.representor || !switchdev) && (r.hardware.wantsAny(false) || d.Wants(d.enabled))
	r.link = r.newLink()
	if first && d.Wants(d.ownerResources, d.ownerMemory, d.ownerCounter) {
		r.owners = d.newOwners(driver)
	}
	source := r.source("counters", &d.lanes.counters, r.read)
	source.Close = r.reader.Close
	return source
}

type standardTarget struct {
	metric    *collect.Metric
	direction string
	scale     uint64
}

func (r *portReader) standardTarget(name string) standardTarget {
	const word = 4 // bytes, whatever the link's width
	switch name {
	case "port_rcv_data":
		return standardTarget{r.io, semconv.Receive, word}
	case "port_xmit_data":
		return standardTarget{r.io, semconv.Transmit, word}
	case "port_rcv_packets":
		return standardTarget{r.packets, semconv.Receive, 1}
	case "port_xmit_packets":
		return standardTarget{r.packets, semconv.Transmit, 1}
	}
	if m := r.standard[name]; m != nil {
		return standardTarget{metric: m}
	}
	return standardTarget{metric: r.hardwareCounter}
}

func (r *portReader) read(out *collect.Output) error {
	labels := r.labels(out)
	noStandard := r.readsStandard && r.readStandard(out, labels)
	needsTraffic := !r.standardWorked && !r.representor && r.Wants(r.io, r.packets)
	noHardware, gaveTraffic := false, false
	if r.readsHardware || needsTraffic {
		out.Begin(nil, "hw_counters")
		counters, err := r.reader.HardwareCounters(r.hardware.want)
		out.Fail(err)
		noHardware = len(counters) == 0 && fault.IsAbsent(err)
		gaveTraffic = needsTraffic && r.hardware.hasTraffic(counters) && r.claimTraffic(byPort)
		r.hardware.report(out, labels, counters, gaveTraffic)
		if err == nil && r.Wants(r.enabled) {
			r.reportOptional(out, labels, counters)
		}
	}
	r.lacksTraffic.Store(needsTraffic && noStandard && !gaveTraffic && (noHardware || r.driver.hasStandard))
	if r.lacksTraffic.Load() || r.wantsStatistics || r.Wants(r.up, r.state, r.physicalState, r.speed, r.portInfo) {
		out.Child(r.link)
	}
	if r.owners != nil {
		out.Child(r.owners)
	}
	return nil
}

// readStandard reports whether the port has no such counters at all.
func (r *portReader) readStandard(out *collect.Output, labels *collect.Labels) (none bool) {
	out.Begin(nil, "counters")
	counters, err := r.reader.Counters(r.wantStandard)
	out.Fail(err)
	var retrainings uint64
	for _, counter := range counters {
		target, series := r.standardTarget(counter.Name), labels
		switch {
		case target.direction != "":
			if !r.claimTraffic(byPort) {
				continue
			}
			r.standardWorked, series = true, labels.Text(semconv.DirectionKey, target.direction)
		case target.metric == r.hardwareCounter:
			series = labels.Text(semconv.CounterNameKey, counter.Name)
		case counter.Name == "link_downed" || counter.Name == "link_error_recovery":
			retrainings += counter.Value
		}
		out.Count(target.metric, series, collect.Reading{Value: counter.Value, Scale: target.scale})
		if r.reader.Saturated(counter) {
			out.Level(r.saturated, labels.Text(semconv.CounterNameKey, counter.Name), 1)
		}
	}
	r.retrainings.Store(retrainings)
	return errors.Is(err, fs.ErrNotExist) && len(counters) == 0
}

func (r *portReader) reportOptional(out *collect.Output, labels *collect.Labels, counters []rdma.Counter) {
	if r.due(&r.optionalAt) {
		r.optional, _ = r.reader.OptionalCounters() // without netlink there are none to be had
	}
	for _, name := range r.optional {
		enabled := slices.ContainsFunc(counters, func(c rdma.Counter) bool { return c.Name == name })
		out.Level(r.enabled, labels.Text(semconv.CounterNameKey, name), collect.Flag(enabled))
	}
}
