package ports

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// port is what the sources of one port share.
type port struct {
	*device
	portPlan
	driver *driver

	// retrainings changes when the link has, and its speed may have.
	retrainings atomic.Uint64
	// lacksTraffic is set while sysfs hides the port's counters, and no hardware counter gives its traffic.
	lacksTraffic atomic.Bool
	// trafficBy settles for good which source gives it, as two would export one series twice.
	trafficBy atomic.Int32
	// refused is set while the firmware refuses to give the port's counters.
	refused atomic.Bool
}

const (
	byPort = iota + 1
	byNetdev
)

func (p *port) claimTraffic(by int32) bool {
	return p.trafficBy.CompareAndSwap(0, by) || p.trafficBy.Load() == by
}

func (p *port) labels(out *collect.Output) *collect.Labels {
	return p.device.labels(out).Int(semconv.PortNumberKey, p.Number)
}

func (p *port) source(what string, settings schedule.Settings, read func(*collect.Output) error) *collect.Source {
	if !p.Role.IsPhysical() && !p.OwnsCounters {
		settings.Rank = max(settings.Rank, schedule.Second)
	}
	return p.device.source(what+" of port "+strconv.Itoa(p.Number), settings, read)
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
	mostStandard   int  // values that counters/ has given in one read
	hardwareWorked bool
	optional       []string
	optionalAt     time.Time
}

func (d *device) newPort(plan portPlan, driver *driver) *collect.Source {
	r := &portReader{
		port:     &port{device: d, portPlan: plan, driver: driver},
		reader:   d.rdma.Port(plan.Number),
		hardware: newHardwareMap(d, driver, d.hardwareCounter, d.hardwareGauge),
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
	r.readsStandard = plan.OwnsCounters && (wantsStandard || d.Wants(d.saturated))
	// An uplink and an unused port list hardware counters too, but the driver never fills them in (hw/mlx5/counters.c).
	hasHardware := plan.Role != topology.Uplink && plan.Role != topology.Unused
	r.readsHardware = hasHardware && (r.hardware.wantsAny(false) || d.Wants(d.enabled))

	// The first source of the port that asks the firmware is the one that shows whether the device answers.
	settings := schedule.Settings{Lane: &d.queues.counters}
	linkAccess := schedule.Probe
	if r.readsStandard || r.readsHardware {
		settings.Gate = &d.queues.gate
		settings.Access = schedule.Probe
		linkAccess = schedule.Ordinary
	}
	r.link = r.newLink(linkAccess)
	if plan.readsOwners && d.Wants(d.ownerResources, d.ownerMemory, d.ownerCounter) {
		r.owners = d.newOwners(driver)
	}
	source := r.source("counters", settings, r.read)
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

// standardRule says what a fall means for a file of counters/ (drivers/infiniband/core/sysfs.c).
func (r *portReader) standardRule(name string, target standardTarget) series.Rule {
	isTraffic := target.direction != "" || strings.HasSuffix(name, "_packets")
	switch {
	case target.direction != "" && r.driver.trafficWraps:
		return series.WrapsOften
	case isTraffic || target.metric == r.hardwareCounter:
		return series.Wide
	}
	// The error counters have 4 to 32 bits and stop at their maximum, so people and subnet managers clear them.
	return series.Clearable
}

// outcome is how the read of one kind of counters went.
type outcome struct {
	counters []rdma.Counter
	err      error
}

// missing reports whether the port has no such counters at all.
func (o outcome) missing() bool { return len(o.counters) == 0 && errors.Is(o.err, fs.ErrNotExist) }

// failed reports whether any counter is there and could not be read.
func (o outcome) failed() (failed bool) {
	fault.Each(o.err, func(err error) { failed = failed || !fault.IsAbsent(err) })
	return failed
}

// refused reports whether the driver gave an error for any counter.
func (o outcome) refused() (refused bool) {
	fault.Each(o.err, func(err error) { refused = refused || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EIO) })
	return refused
}

func (r *portReader) read(out *collect.Output) error {
	labels := r.labels(out)
	var standard, hardware outcome
	if r.readsStandard {
		standard = r.readStandard(out, labels)
	}
	needsTraffic := r.OwnsCounters && !r.standardWorked && r.Wants(r.io, r.packets)
	if r.readsHardware || needsTraffic && r.Role == topology.Plain {
		out.Begin(nil, "hw_counters")
		hardware.counters, hardware.err = r.reader.HardwareCounters(r.hardware.want)
		out.Fail(hardware.err)
		givesTraffic := needsTraffic && r.hardware.hasTraffic(hardware.counters) && r.claimTraffic(byPort)
		needsTraffic = needsTraffic && !givesTraffic
		r.hardware.report(out, labels, hardware.counters, givesTraffic)
		if hardware.err == nil && r.Wants(r.enabled) {
			r.reportOptional(out, labels, hardware.counters)
		}
	}

	r.refused.Store(r.firmwareRefuses(standard, hardware))

	// A container's own sysfs has no counters/. Hardware counters come through netlink even there.
	hidden := standard.missing() && r.driver.hasStandard
	r.lacksTraffic.Store(needsTraffic && hidden)
	if needsTraffic && !hidden && !standard.failed() && !hardware.failed() {
		r.noteNoTraffic(out, hardware.counters, standard.missing() && hardware.missing())
	} else {
		r.noteUnknownCounters(out, hardware.counters)
	}

	if r.Explain && r.readsOwners && r.driver == mlx5 && len(hardware.counters) > 0 {
		r.noteBoundSets(out, len(hardware.counters))
	}

	if r.lacksTraffic.Load() || r.wantsStatistics || r.Wants(r.up, r.state, r.physicalState, r.speed, r.memberSpeed, r.portInfo) {
		out.Child(r.link)
	}
	if r.owners != nil {
		out.Child(r.owners)
	}
	return nil
}

// firmwareRefuses reports whether the reads show that the firmware gives none of the port's registers now. Some cards
// always refuse one kind of counters and answer for all else. So it takes a kind that used to answer, or both kinds.
func (r *portReader) firmwareRefuses(standard, hardware outcome) bool {
	r.mostStandard = max(r.mostStandard, len(standard.counters))
	r.hardwareWorked = r.hardwareWorked || len(hardware.counters) > 0
	return standard.refused() && len(standard.counters) < r.mostStandard || hardware.refused() && (r.hardwareWorked || standard.refused())
}

func (r *portReader) readStandard(out *collect.Output, labels *collect.Labels) outcome {
	out.Begin(nil, "counters")
	counters, err := r.reader.Counters(r.wantStandard)
	if r.driver.countsNoTraffic && len(counters) == 0 {
		return outcome{} // qedr has the files, and refuses every one
	}
	out.Fail(err)
	var retrainings uint64
	for _, counter := range counters {
		target := r.standardTarget(counter.Name)
		ofCounter := labels
		switch {
		case target.direction != "":
			if !r.claimTraffic(byPort) {
				continue
			}
			r.standardWorked = true
			ofCounter = labels.Text(semconv.DirectionKey, target.direction)
		case target.metric == r.hardwareCounter:
			ofCounter = labels.Text(semconv.CounterNameKey, counter.Name)
		case counter.Name == "link_downed" || counter.Name == "link_error_recovery":
			retrainings += counter.Value
		}
		out.Count(target.metric, ofCounter, series.Reading{Value: counter.Value, Scale: target.scale, Rule: r.standardRule(counter.Name, target)})
		if r.reader.Saturated(counter) {
			out.Level(r.saturated, labels.Text(semconv.CounterNameKey, counter.Name), 1)
		}
	}
	r.retrainings.Store(retrainings)
	return outcome{counters, err}
}

func (r *portReader) reportOptional(out *collect.Output, labels *collect.Labels, counters []rdma.Counter) {
	if r.due(&r.optionalAt) {
		r.optional, _ = r.reader.OptionalCounters() // without netlink there are none to be had
	}
	for _, name := range r.optional {
		enabled := slices.ContainsFunc(counters, func(c rdma.Counter) bool { return c.Name == name })
		out.Flag(r.enabled, labels.Text(semconv.CounterNameKey, name), enabled)
	}
}
