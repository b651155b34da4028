package ports

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// counterReader reads a port's counters, of which there are two kinds. The standard counters are the files of
// counters/, which InfiniBand defines (standard.go). The hardware counters are the driver's own (hardware.go).
type counterReader struct {
	*port
	reader   *rdma.Port
	files    standardFiles
	hardware *hardwareMap
	// peaks is nil if none are wanted.
	peaks *peakReader

	// These are its children. The last two are nil for all ports but one, and if there is nothing to read.
	linkSource    *collect.Source
	ownersSource  *collect.Source
	sensorsSource *collect.Source

	readsStandard bool
	readsHardware bool
	// addsUpPackets is set if rdma.port.packets is made from other files; see packets.go.
	addsUpPackets bool

	// These say what earlier reads have given.
	standardGaveTraffic bool
	maxStandardCounters int
	hardwareGaveValues  bool

	// optionalNames are the hardware counters that count only once an administrator has enabled them.
	optionalNames []string
	optionalTimer refreshTimer
}

// newPort returns the source of a port's counters, below which are the port's other sources.
func (d *device) newPort(plan portPlan, driver *driver) *collect.Source {
	r := &counterReader{
		port:     &port{device: d, portPlan: plan, driver: driver},
		reader:   d.rdma.Port(plan.Number),
		hardware: newPortHardwareMap(d, driver),
	}
	r.files = standardFiles{port: r.port, reader: r.reader, wants: r.wantsStandard}
	r.readsStandard = plan.OwnsCounters && r.wantsAnyStandard()
	r.addsUpPackets = r.readsStandard && r.canAddUpPackets()
	r.readsHardware = r.hasHardwareCounters() && (r.hardware.wantsAny(withoutTraffic) || d.Wants(d.metrics.enabled))

	// The first source of the port that asks the firmware is the probe, which shows whether the device answers.
	// That is this one, unless no counter is selected.
	settings := schedule.Settings{Lane: &d.lanes.counters}
	if r.readsStandard || r.readsHardware {
		settings.Gate = &d.lanes.gate
		settings.Access = schedule.Probe
		r.linkSource = r.newLink(schedule.Ordinary)
	} else {
		r.linkSource = r.newLink(schedule.Probe)
	}
	if plan.readsForDevice && d.Wants(d.metrics.ownerResources, d.metrics.ownerMemory, d.metrics.ownerCounter, d.metrics.ownerQueuePairs) {
		r.ownersSource = d.newOwners(driver)
	}

	source := r.newPortSource("counters", settings, r.read)
	source.Close = r.close
	r.peaks = r.newPeakReader()
	if r.peaks != nil {
		source.Sample = r.peaks.sample
	}
	return source
}

func (r *counterReader) close() {
	r.reader.Close()
	r.peaks.close()
}

// hasHardwareCounters is false for an uplink and for an unused port. They list hardware counters like any other port,
// but the driver never fills them in (hw/mlx5/counters.c).
func (r *counterReader) hasHardwareCounters() bool {
	return r.Role != topology.Uplink && r.Role != topology.Unused
}

func (r *counterReader) read(out *collect.Output) error {
	labels := r.labels(out)
	var standard, hardware readResult
	if r.readsStandard {
		standard = r.readStandard(out, labels)
	}

	// The hardware counters are the second choice for the port's traffic, and may be read for that alone.
	needsTraffic := r.OwnsCounters && !r.standardGaveTraffic && r.Wants(r.metrics.io, r.metrics.packets)
	if r.readsHardware || (needsTraffic && r.Role == topology.Plain) {
		hardware = r.readHardware(out, labels, needsTraffic)
	}
	needsTraffic = needsTraffic && !hardware.gaveTraffic

	// A container's own sysfs has no counters/, although the driver has them. The third choice is then the netdev's
	// statistics, and the sources below this one say so if there are none.
	standardIsHidden := standard.isMissing() && r.driver.hasStandard
	r.lacksTraffic.Store(needsTraffic && standardIsHidden)
	r.updateFirmwareRefuses(standard, hardware)
	r.firmwareAnswers.Store((standard.answered || hardware.answered) && !r.firmwareRefuses.Load())

	if needsTraffic && !standardIsHidden && !standard.hasFailure() && !hardware.hasFailure() {
		r.noteNoTraffic(out, hardware.counters, standard.isMissing() && hardware.isMissing())
	} else {
		r.noteUnknownCounters(out, hardware.counters)
	}
	// The sets belong to the device, so only one of its ports asks for them.
	if r.Explain && r.readsForDevice && r.driver == mlx5 && len(hardware.counters) > 0 {
		r.noteBoundSets(out, len(hardware.counters))
	}

	if r.peaks != nil {
		r.peaks.report(out, labels, standard, hardware)
	}
	r.addChildren(out)
	return nil
}

func (r *counterReader) addChildren(out *collect.Output) {
	m := &r.metrics
	wantsLink := r.Wants(m.up, m.state, m.physicalState, m.speed, m.memberSpeed, m.portInfo) ||
		r.Wants(m.address, m.addressCount, m.mtu, m.memberUp, m.carrierLosses, m.neighbor)
	// The link's source also finds the netdev, without which there are no statistics.
	if wantsLink || r.wantsStatistics || r.wantsEthernet() || r.wantsIPoIB() || r.lacksTraffic.Load() {
		out.Child(r.linkSource)
	}
	if r.ownersSource != nil {
		out.Child(r.ownersSource)
	}
	// A driver may register its sensors after its device, so they are looked for until they are there.
	if r.sensorsSource == nil && r.readsForDevice && r.Wants(m.temperature, m.temperatureLimit) && !r.virtual && !r.driver.isSoftware() {
		r.sensorsSource = r.newSensors()
	}
	if r.sensorsSource != nil {
		out.Child(r.sensorsSource)
	}
}

func (r *counterReader) readHardware(out *collect.Output, labels *collect.Labels, needsTraffic bool) readResult {
	out.Begin(nil, "hw_counters")
	counters, err := r.reader.HardwareCounters(r.hardware.wants)
	out.Fail(err)

	result := readResult{counters: counters, err: err, answered: len(counters) > 0}
	if needsTraffic && r.hardware.hasTraffic(counters) {
		r.traffic.offer(portCounters)
		result.gaveTraffic = r.traffic.isFrom(portCounters)
	}
	r.hardware.report(out, labels, counters, result.gaveTraffic)

	// After a failure, a counter that is missing need not be one that is off.
	if err == nil && r.Wants(r.metrics.enabled) {
		out.Begin(nil, "optional counters")
		out.Fail(r.refreshOptionalNames())
		r.reportOptional(out, labels, counters)
	}
	return result
}

// refreshOptionalNames keeps the old names if it fails, and tries again at the next read.
func (r *counterReader) refreshOptionalNames() error {
	if !r.optionalTimer.isDue(r.kernelHost()) {
		return nil
	}
	names, err := r.reader.OptionalCounters()
	// Without netlink there are no optional counters. That concerns the whole device, and is no failure of this port.
	if err != nil && !fault.IsAbsent(err) && !isNetlinkBarred(err) {
		return err
	}
	r.optionalTimer.restart()
	r.optionalNames = names
	return nil
}

// isNetlinkBarred reports whether err is how a sandbox refuses a netlink socket.
func isNetlinkBarred(err error) bool {
	return errors.Is(fault.KindOf(err), fault.ErrForbidden) || errors.Is(err, syscall.EAFNOSUPPORT)
}

// reportOptional says of each optional counter whether it is enabled. The kernel lists only the enabled ones among
// the hardware counters (stat_get_doit_default_counter in core/nldev.c).
func (r *counterReader) reportOptional(out *collect.Output, labels *collect.Labels, counters []rdma.Counter) {
	for _, name := range r.optionalNames {
		enabled := slices.ContainsFunc(counters, func(c rdma.Counter) bool { return c.Name == name })
		out.Flag(r.metrics.enabled, labels.Text(semconv.CounterNameKey, name), enabled)
	}
}

// updateFirmwareRefuses decides whether the firmware has stopped giving the port's registers. An error alone does not
// show that, because some cards always refuse some counters and answer for all else. So it takes an error for counters
// that used to answer, or errors for both kinds.
func (r *counterReader) updateFirmwareRefuses(standard, hardware readResult) {
	r.maxStandardCounters = max(r.maxStandardCounters, len(standard.counters))
	r.hardwareGaveValues = r.hardwareGaveValues || len(hardware.counters) > 0

	lostStandard := standard.wasRefused() && len(standard.counters) < r.maxStandardCounters
	lostHardware := hardware.wasRefused() && r.hardwareGaveValues
	bothRefused := standard.wasRefused() && hardware.wasRefused()
	r.firmwareRefuses.Store(lostStandard || lostHardware || bothRefused)
}

// readResult is what the read of one kind of counters gave. It can have both counters and an error.
type readResult struct {
	counters []rdma.Counter
	err      error
	// answered is set if any of the counters is new from the device, and not repeated.
	answered bool
	// gaveTraffic is set if hardware counters were reported as the port's traffic.
	gaveTraffic bool
}

// isMissing reports whether the port has no such counters at all.
func (r readResult) isMissing() bool {
	return len(r.counters) == 0 && errors.Is(r.err, fs.ErrNotExist)
}

// hasFailure reports whether any counter is there and could not be read.
func (r readResult) hasFailure() bool {
	return r.anyError(func(err error) bool { return !fault.IsAbsent(err) })
}

// wasRefused reports whether any counter gave one of the errors in which a failed firmware command ends.
func (r readResult) wasRefused() bool { return r.anyError(fault.IsRefusal) }

// anyError reports whether the error of any counter passes the test.
func (r readResult) anyError(test func(error) bool) bool {
	found := false
	fault.Each(r.err, func(err error) { found = found || test(err) })
	return found
}
