package ports

import (
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// device is what the sources of one device share. It does not change.
type device struct {
	*view
	rdma    *rdma.Device
	lanes   *lanes
	virtual bool
	renamed bool
}

func (d *device) labels(out *collect.Output) *collect.Labels {
	return out.Labels().Text(semconv.DeviceNameKey, d.rdma.Name()).Text(semconv.PodUIDKey, d.podUID).Int(semconv.NamespaceKey, d.namespace)
}

func (d *device) source(key string, lane *collect.Lane, read func(*collect.Output) error) *collect.Source {
	source := &collect.Source{
		Key: key, Identity: d.rdma.ID(), Renamed: d.renamed, Family: d.name, Device: d.rdma.Name(), Lane: lane, Read: read,
		// What a device counted before we saw it in a pod may be another pod's.
		FromZero: d.place != place{namespace: -1} && !d.OneShot,
	}
	if d.virtual {
		source.Rank = collect.Virtual
	}
	return source
}

// deviceReader reads what belongs to no port.
type deviceReader struct {
	*device
	describedAt time.Time
	identity    rdma.Identity
	pcie        rdma.PCIeLink
	numbers     []int
	ports       []*collect.Source
	hardware    *hardwareMap
}

func (v *view) newDevice(d *rdma.Device, own *lanes, renamed bool) *collect.Source {
	r := &deviceReader{device: &device{view: v, rdma: d, lanes: own, virtual: d.Virtual(), renamed: renamed}}
	return r.source(d.Name(), &own.counters, r.read)
}

func (r *deviceReader) read(out *collect.Output) error {
	numbers, err := r.rdma.Ports()
	if err != nil && !fault.IsAbsent(err) {
		return err
	}
	if !slices.Equal(numbers, r.numbers) {
		r.describedAt = time.Time{} // it was still being set up
	}
	before := r.identity
	if r.due(&r.describedAt) {
		r.describe()
	}
	if r.hardware == nil || !slices.Equal(numbers, r.numbers) || before.Driver != r.identity.Driver || before.Switchdev != r.identity.Switchdev {
		r.makePorts(numbers)
	}
	for _, port := range r.ports {
		out.Child(port)
	}

	labels := r.labels(out)
	r.reportIdentity(out, labels)
	if r.Wants(r.resources) {
		out.Begin(nil, "resources")
		resources, err := r.rdma.Resources()
		out.Fail(err)
		for _, resource := range resources {
			out.Level(r.resources, labels.Text(semconv.ResourceTypeKey, resource.Name), resource.Value)
		}
	}
	if r.Wants(r.interrupts) {
		r.reportInterrupts(out, labels)
	}
	if r.UnsafeReads && r.hardware.wantsAny(true) {
		out.Begin(nil, "hw_counters")
		counters, err := r.rdma.UnsafeHardwareCounters()
		out.Fail(err)
		r.hardware.report(out, labels, counters, false)
	}
	return nil
}

func (r *deviceReader) describe() {
	driver := r.identity.Driver
	if r.identity = r.rdma.Identity(); r.identity.Driver == "" {
		r.identity.Driver = driver // a passing failure must not move every series
	}
	if !r.virtual && r.Wants(r.pcieSpeed, r.pcieMaxSpeed, r.pcieWidth, r.pcieMaxWidth) {
		r.pcie = r.rdma.PCIeLink()
	}
}

func (r *deviceReader) makePorts(numbers []int) {
	driver := driverNamed(r.identity.Driver)
	r.numbers, r.ports = slices.Clone(numbers), nil
	r.hardware = newHardwareMap(r.family, driver, r.deviceCounter, r.deviceGauge)
	// Only in switchdev mode are a device's counters its own, and not the sum of its ports'.
	r.hardware.catchAllOnly = driver != mlx5
	for i, number := range numbers {
		r.ports = append(r.ports, r.newPort(number, driver, i == 0, r.identity.Switchdev))
	}
}

func (r *deviceReader) reportIdentity(out *collect.Output, labels *collect.Labels) {
	if id := &r.identity; r.Wants(r.deviceInfo) {
		out.Level(r.deviceInfo, labels.
			Text(semconv.DriverKey, id.Driver).Text(semconv.FirmwareKey, id.Firmware).Text(semconv.ModelKey, id.Model).
			Text(semconv.BoardKey, id.Board).Text(semconv.GUIDKey, id.GUID).Text(semconv.PCIAddressKey, id.PCIAddress).
			Int(semconv.NUMANodeKey, id.NUMANode).Bool(semconv.VirtualKey, id.Virtual).
			Text(semconv.ParentNameKey, id.ParentName).Text(semconv.ParentPCIAddressKey, id.ParentPCIAddress), 1)
	}
	for _, known := range [...]struct {
		metric *collect.Metric
		value  uint64
	}{{r.pcieSpeed, r.pcie.Speed}, {r.pcieMaxSpeed, r.pcie.MaxSpeed}, {r.pcieWidth, r.pcie.Width}, {r.pcieMaxWidth, r.pcie.MaxWidth}} {
		if known.value > 0 {
			out.Level(known.metric, labels, known.value)
		}
	}
}

func (r *deviceReader) reportInterrupts(out *collect.Output, labels *collect.Labels) {
	interrupts, err := r.rdma.Interrupts()
	out.Begin(nil, "interrupts")
	out.Fail(err)
	for _, interrupt := range interrupts {
		out.Begin(nil, "interrupts")
		out.CountPerCPU(r.interrupts, labels, interrupt.PerCPU,
			collect.Reading{Rule: collect.WrapsOrCleared, Part: collect.Part{Name: interrupt.Number}})
	}
}
