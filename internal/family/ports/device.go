package ports

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// device is what the sources of one device share.
type device struct {
	*view
	rdma     *rdma.Device
	queues   *queues
	identity series.Identity
	virtual  bool

	// portsChanged is set by a port of an embedded switch that has found another netdev behind it.
	portsChanged atomic.Bool

	// bonded says that a netdev of an mlx5 device had a master when the device was first read.
	bonded bool
}

func (d *device) labels(out *collect.Output) *collect.Labels {
	return out.Labels().Text(semconv.DeviceNameKey, d.rdma.Name()).Text(semconv.PodUIDKey, d.podUID).Int(semconv.NamespaceKey, d.namespace)
}

// source returns one of the device's sources. The settings' rank holds for a physical function.
func (d *device) source(key string, settings schedule.Settings, read func(*collect.Output) error) *collect.Source {
	if d.virtual {
		settings.Rank = max(settings.Rank, schedule.Second)
	}
	source := &collect.Source{Key: key, Family: d.name, Device: d.rdma.Name(), Identity: d.identity, Schedule: settings, Read: read}
	if !d.isOwn() && !d.OneShot {
		source.Origin = series.Unknown // What a device counted before we saw it in a pod may be another pod's.
	}
	return source
}

// underRTNL is the schedule of a read that takes the RTNL lock. If the firmware hung meanwhile, nobody on the host could
// change or even list a netdev. So only one such read runs at a time, after all else, and only if the device has just answered.
func (d *device) underRTNL() schedule.Settings {
	return schedule.Settings{Rank: schedule.Last, Lane: &d.rtnl, Gate: &d.queues.gate, Access: schedule.Risky}
}

// deviceReader reads what belongs to no port.
type deviceReader struct {
	*device
	describedAt time.Time
	description rdma.Identity
	pcie        topology.PCIePath
	numbers     []int
	ports       *portList
	hardware    *hardwareMap
}

func (v *view) newDevice(d *device) *collect.Source {
	r := &deviceReader{device: d}
	// It has no gate, since most of the time it asks the firmware nothing, and so its answer shows nothing.
	source := r.source(d.rdma.Name(), schedule.Settings{Lane: &d.queues.counters}, r.read)
	source.Close = func() { r.ports.close() }
	return source
}

func (r *deviceReader) read(out *collect.Output) error {
	numbers, err := r.rdma.Ports()
	if err != nil && !fault.IsAbsent(err) {
		return err
	}
	if !slices.Equal(numbers, r.numbers) {
		r.describedAt = time.Time{} // it was still being set up
	}
	before := r.description
	if r.due(&r.describedAt) {
		r.describe()
	}
	sameKind := before.Driver == r.description.Driver && before.Switchdev == r.description.Switchdev && before.SubDevice == r.description.SubDevice
	if r.ports == nil || !sameKind || !slices.Equal(numbers, r.numbers) {
		r.makePorts(numbers)
	}
	portsErr := r.ports.addTo(out)

	labels := r.labels(out)
	r.reportIdentity(out, labels)
	r.reportPCIe(out, labels)
	if r.Wants(r.resources) {
		out.Begin(nil, "resources")
		resources, err := r.rdma.Resources()
		out.Fail(err)
		for _, resource := range resources {
			out.Level(r.resources, labels.Text(semconv.ResourceTypeKey, resource.Name), resource.Value)
		}
	}
	if r.Wants(r.interrupts) && !r.description.SubDevice { // they are its parent's
		r.reportInterrupts(out, labels)
	}
	if r.UnsafeReads && r.hardware.wantsAny(true) {
		out.Begin(nil, "hw_counters")
		counters, err := r.rdma.UnsafeHardwareCounters()
		out.Fail(err)
		r.hardware.report(out, labels, counters, false)
	}
	return portsErr
}

func (r *deviceReader) describe() {
	driver := r.description.Driver
	r.description = r.rdma.Identity()
	if r.description.Driver == "" {
		r.description.Driver = driver // a passing failure must not move every series
	}
	wantsPCIe := r.Wants(r.pcieSpeed, r.pcieMaxSpeed, r.pcieWidth, r.pcieMaxWidth, r.pathSpeed, r.pathMaxSpeed, r.pathWidth, r.pathMaxWidth)
	if wantsPCIe && !r.virtual {
		r.pcie = topology.DeviceFunction(r.kernelHost(), r.rdma.Name()).PCIePath()
	}
}

func (r *deviceReader) makePorts(numbers []int) {
	driver := driverNamed(r.description.Driver)
	if r.ports == nil && driver == mlx5 {
		r.bonded = r.netdevHasMaster()
	}
	r.numbers = slices.Clone(numbers)
	r.hardware = newHardwareMap(r.device, driver, r.deviceCounter, r.deviceGauge)
	// Only in switchdev mode are a device's counters its own, and not the sum of its ports'.
	r.hardware.catchAllOnly = driver != mlx5
	r.ports.close()
	r.ports = r.newPortList(r.numbers, driver, r.description)
}

func (r *deviceReader) reportIdentity(out *collect.Output, labels *collect.Labels) {
	if id := &r.description; r.Wants(r.deviceInfo) {
		out.Level(r.deviceInfo, labels.
			Text(semconv.DriverKey, id.Driver).Text(semconv.FirmwareKey, id.Firmware).Text(semconv.ModelKey, id.Model).
			Text(semconv.BoardKey, id.Board).Text(semconv.GUIDKey, id.GUID).Text(semconv.PCIAddressKey, id.PCIAddress).
			Int(semconv.NUMANodeKey, id.NUMANode).Bool(semconv.VirtualKey, id.Virtual).
			Text(semconv.ParentNameKey, id.ParentName).Text(semconv.ParentPCIAddressKey, id.ParentPCIAddress), 1)
	}
}

func (r *deviceReader) reportPCIe(out *collect.Output, labels *collect.Labels) {
	if len(r.pcie) == 0 {
		return
	}
	report := func(speed, width *collect.Metric, rate topology.PCIeRate) {
		if rate.Speed > 0 {
			out.Level(speed, labels, rate.Speed)
		}
		if rate.Width > 0 {
			out.Level(width, labels, rate.Width)
		}
	}
	report(r.pcieSpeed, r.pcieWidth, r.pcie[0].Current)
	report(r.pcieMaxSpeed, r.pcieMaxWidth, r.pcie[0].LowerMax)
	current, limit := r.pcie.Bottleneck()
	report(r.pathSpeed, r.pathWidth, current)
	report(r.pathMaxSpeed, r.pathMaxWidth, limit)
}

func (r *deviceReader) reportInterrupts(out *collect.Output, labels *collect.Labels) {
	interrupts, err := r.rdma.Interrupts()
	out.Begin(nil, "interrupts")
	out.Fail(err)
	for _, interrupt := range interrupts {
		out.BeginClearedTogether(nil, "interrupts")
		out.CountPerCPU(r.interrupts, labels, interrupt.PerCPU,
			series.Reading{Rule: series.Wraps, Part: series.Part{Name: interrupt.Number}})
	}
}
