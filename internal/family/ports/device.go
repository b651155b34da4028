package ports

import (
	"slices"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// device is what the sources of one device have in common.
type device struct {
	*view
	rdma     *rdma.Device
	lanes    *deviceLanes
	identity series.Identity
	// virtual is set for a virtual or scalable function.
	virtual bool
	// bonded is set for an mlx5 device if one of its netdevs had a master when the device was first read.
	bonded bool

	// rolesOutdated is set when something new is known of what is behind a port of an embedded switch.
	// The device's next read then decides the roles of its ports again.
	rolesOutdated atomic.Bool
}

// deviceLanes limit how many reads can be stuck in one device: one in each lane. They stay with the device when it
// is renamed, so that a new name does not get a second read stuck.
type deviceLanes struct {
	counters  schedule.Lane
	link      schedule.Lane
	owners    schedule.Lane
	neighbors schedule.Lane
	sensors   schedule.Lane
	devlink   schedule.Lane
	// gate keeps the other reads away while the device does not answer for its ports' counters.
	gate schedule.Gate
}

func (d *device) labels(out *collect.Output) *collect.Labels {
	return d.deviceLabels(out, d.rdma.Name())
}

// newSource returns a source that belongs to the device.
func (d *device) newSource(key string, settings schedule.Settings, read func(*collect.Output) error) *collect.Source {
	if d.virtual {
		// A host can have hundreds of these. If time runs short, its physical functions matter more.
		settings.Rank = max(settings.Rank, schedule.Second)
	}
	source := &collect.Source{
		Key:      key,
		Family:   d.family,
		Device:   d.rdma.Name(),
		Identity: d.identity,
		Schedule: settings,
		Read:     read,
	}
	if !d.isOwn() && !d.OneShot {
		// What a device has counted before we saw it in a pod may be another pod's.
		source.Origin = series.Unknown
	}
	return source
}

// underRTNL returns the schedule of a read that takes the RTNL lock. If the firmware hung during such a read, nobody
// on the host could change or even list a netdev. So only one runs at a time, after all other reads, and only if the
// device has answered in the same collection.
func (d *device) underRTNL() schedule.Settings {
	return schedule.Settings{
		Rank:   schedule.Last,
		Lane:   &d.rtnlLane,
		Gate:   &d.lanes.gate,
		Access: schedule.Risky,
	}
}

// newSecondarySource returns a source that takes the RTNL lock and belongs to the device's own reader. All devices share
// its lane, so it must not take a healthy device's reader down when another device hangs there.
func (d *device) newSecondarySource(key string, read func(*collect.Output) error) *collect.Source {
	source := d.newSource(key, d.underRTNL(), read)
	source.Secondary = true
	return source
}

// deviceReader reads what belongs to the device as a whole, and names its ports as its children.
type deviceReader struct {
	*device

	description      rdma.Identity
	pciePath         topology.PCIePath
	descriptionTimer refreshTimer

	// lackedUverbs is set if the last read found the device's uverbs node missing.
	lackedUverbs bool

	portNumbers []int
	// ports and hardware are nil until the first read.
	ports    *portList
	hardware *hardwareMap

	// These are nil for a virtual function or a software device, which has no adapter of its own.
	aer             []aerFile
	reportersSource *collect.Source
}

func (v *view) newDevice(rdmaDevice *rdma.Device, lanes *deviceLanes, identity series.Identity) *collect.Source {
	r := &deviceReader{device: &device{
		view:     v,
		rdma:     rdmaDevice,
		lanes:    lanes,
		identity: identity,
		virtual:  rdmaDevice.Virtual(),
	}}
	// This source has no gate. Most of its reads ask the firmware nothing, so they do not show that the firmware works.
	source := r.newSource(rdmaDevice.Name(), schedule.Settings{Lane: &lanes.counters}, r.read)
	source.Close = r.close
	return source
}

func (r *deviceReader) read(out *collect.Output) error {
	portNumbers, err := r.rdma.Ports()
	if err != nil && !fault.IsAbsent(err) {
		return err
	}
	r.refresh(portNumbers)
	portsErr := r.ports.addChildren(out)
	if r.reportersSource != nil {
		out.Child(r.reportersSource)
	}

	labels := r.labels(out)
	r.reportInfo(out, labels)
	r.reportPCIe(out, labels)
	r.reportUverbs(out, labels)
	r.readAER(out, labels)
	r.readResources(out, labels)
	r.readInterrupts(out, labels)
	r.readHardwareCounters(out, labels)
	return portsErr
}

// refresh keeps the description of the device up to date, and makes the ports anew if they no longer fit it.
func (r *deviceReader) refresh(portNumbers []int) {
	hasOtherPorts := !slices.Equal(portNumbers, r.portNumbers)
	before := r.description
	// If the ports have changed, the driver was still setting the device up when it was described.
	if hasOtherPorts || r.descriptionTimer.isDue(r.kernelHost()) {
		r.descriptionTimer.restart()
		r.describe()
	}
	if r.ports == nil && !r.virtual && !driverNamed(r.description.Driver).isSoftware() {
		r.watchHealth()
	}
	if r.ports == nil || hasOtherPorts || !isSameKind(before, r.description) {
		r.makePorts(portNumbers)
	}
}

// isSameKind reports whether two descriptions agree in all that decides how the ports are read.
func isSameKind(a, b rdma.Identity) bool {
	return a.Driver == b.Driver && a.Switchdev == b.Switchdev && a.SubDevice == b.SubDevice
}

func (r *deviceReader) describe() {
	lastDriver := r.description.Driver
	r.description = r.rdma.Identity()
	if r.description.Driver == "" {
		// The driver decides to which metric each counter goes, so one failed read must not make us forget it.
		r.description.Driver = lastDriver
	}
	// A virtual function has no PCIe link of its own.
	if r.wantsPCIe() && !r.virtual {
		r.pciePath = topology.DeviceFunction(r.kernelHost(), r.rdma.Name()).PCIePath()
	}
}

// watchHealth sets up the reads of the device's health that ask the firmware nothing.
func (r *deviceReader) watchHealth() {
	m := &r.metrics
	r.aer = r.openAER()
	if r.Wants(m.reporterUp, m.reporterErrors, m.reporterRecoveries) && r.description.PCIAddress != "" {
		r.reportersSource = r.newReporters(r.description.PCIAddress)
	}
}

func (r *deviceReader) makePorts(portNumbers []int) {
	driver := driverNamed(r.description.Driver)
	if r.ports == nil && driver == mlx5 {
		r.bonded = r.netdevHasMaster()
	}
	r.portNumbers = slices.Clone(portNumbers)
	r.hardware = newDeviceHardwareMap(r.device, driver)
	r.closePorts()
	r.ports = r.newPortList(r.portNumbers, driver, r.description)
}

func (r *deviceReader) close() {
	r.closePorts()
	for _, file := range r.aer {
		file.Close()
	}
}

func (r *deviceReader) closePorts() {
	if r.ports != nil {
		r.ports.close()
	}
}

func (r *deviceReader) reportInfo(out *collect.Output, labels *collect.Labels) {
	if !r.Wants(r.metrics.deviceInfo) {
		return
	}
	d := &r.description
	labels = labels.
		Text(semconv.DriverKey, d.Driver).
		Text(semconv.FirmwareKey, d.Firmware).
		Text(semconv.ModelKey, d.Model).
		Text(semconv.BoardKey, d.Board).
		Text(semconv.GUIDKey, d.GUID).
		Text(semconv.PCIAddressKey, d.PCIAddress).
		Int(semconv.NUMANodeKey, d.NUMANode).
		Bool(semconv.VirtualKey, d.Virtual).
		Text(semconv.ParentNameKey, d.ParentName).
		Text(semconv.ParentPCIAddressKey, d.ParentPCIAddress)
	out.Level(r.metrics.deviceInfo, labels, 1)
}

// readResources reports how many objects of each type the device has (fill_res_info in core/nldev.c).
func (r *deviceReader) readResources(out *collect.Output, labels *collect.Labels) {
	if !r.Wants(r.metrics.resources) {
		return
	}
	out.Begin(nil, "resources")
	resources, err := r.rdma.Resources()
	out.Fail(err)
	for _, resource := range resources {
		out.Level(r.metrics.resources, labels.Text(semconv.ResourceTypeKey, resource.Name), resource.Value)
	}
}

func (r *deviceReader) readInterrupts(out *collect.Output, labels *collect.Labels) {
	// A sub-device is on its parent's PCI function, so it would repeat the parent's interrupts.
	if !r.Wants(r.metrics.interrupts) || r.description.SubDevice {
		return
	}
	out.Begin(nil, "interrupts")
	interrupts, err := r.rdma.Interrupts()
	out.Fail(err)
	for _, interrupt := range interrupts {
		// The kernel counts in 32 bits for each CPU. When an interrupt is allocated anew, all of its CPUs start again.
		out.BeginClearedTogether(nil, "interrupts")
		reading := series.Reading{Rule: series.Wraps, Part: series.Part{Name: interrupt.Number}}
		out.CountPerCPU(r.metrics.interrupts, labels, interrupt.PerCPU, reading)
	}
}

// readHardwareCounters reads the device's own hw_counters/. [rdma.Device.UnsafeHardwareCounters] says why that is unsafe.
func (r *deviceReader) readHardwareCounters(out *collect.Output, labels *collect.Labels) {
	if !r.UnsafeReads || !r.hardware.wantsAny(withTraffic) {
		return
	}
	out.Begin(nil, "hw_counters")
	counters, err := r.rdma.UnsafeHardwareCounters()
	out.Fail(err)
	r.hardware.report(out, labels, counters, withoutTraffic)
}
