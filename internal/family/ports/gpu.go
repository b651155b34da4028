package ports

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// gpuSources has the sources that find the GPUs nearest to each device of a view.
type gpuSources struct {
	// nearest is nil while no device has a PCI address.
	nearest *collect.Source
}

// addGPUs names them as children of the listing. changed says that the list of devices differs from the last.
func (v *view) addGPUs(out *collect.Output, changed bool) {
	if changed && v.Wants(v.metrics.gpu) {
		v.gpus.nearest = v.newNearestGPUs()
	}
	if v.gpus.nearest != nil {
		out.Child(v.gpus.nearest)
	}
}

// gpuInventory has the GPUs of the host.
type gpuInventory struct {
	// scanLane is that of all sources that use the fields below it, so those need no lock.
	scanLane  schedule.Lane
	scanTimer refreshTimer
	scans     int
	gpus      []topology.GPU
	scanErr   error

	uuids gpuUUIDs
}

// gpuVersion changes whenever the inventory may have.
type gpuVersion struct {
	scans, uuidsFound int
}

func (i *gpuInventory) version() gpuVersion {
	return gpuVersion{scans: i.scans, uuidsFound: i.uuids.foundSoFar()}
}

func (i *gpuInventory) scan(h *host.Host) {
	i.scanTimer.restart()
	i.scans++
	i.gpus, i.scanErr = topology.FindGPUs(h)
	i.uuids.track(i.gpus)
}

// adapter is a device that is on the PCI bus.
type adapter struct {
	name       string
	pciAddress string
}

// nearestGPUsReader reports the nearest GPUs of one list of devices. A new list gets a new reader.
type nearestGPUsReader struct {
	*view
	adapters []adapter
	// uuids is its child, while the UUID of a GPU has yet to be asked for.
	uuids *collect.Source
	// reported is the version of the inventory that its series show. It is zero before the first read.
	reported gpuVersion
}

func (v *view) newNearestGPUs() *collect.Source {
	r := &nearestGPUsReader{view: v, uuids: v.newGPUUUIDs()}
	for _, name := range slices.Sorted(maps.Keys(v.deviceByName)) {
		// A device that the filters leave out has no address here.
		if address := v.deviceByName[name].pciAddress; address != "" {
			r.adapters = append(r.adapters, adapter{name: name, pciAddress: address})
		}
	}
	if len(r.adapters) == 0 {
		return nil
	}
	return v.slowed(&collect.Source{
		Key:       "nearest GPUs",
		Family:    v.family,
		Schedule:  schedule.Settings{Rank: schedule.Second, Lane: &v.hostGPUs.scanLane},
		Secondary: true,
		Read:      r.read,
	})
}

// wholeHost is our own view of the host. PCI functions belong to no network namespace, so it serves every view.
func (s *shared) wholeHost() *host.Host { return host.Of(s.Host) }

func (r *nearestGPUsReader) read(out *collect.Output) error {
	inventory := &r.hostGPUs
	// What brings a new adapter may bring a new GPU. A pod's devices are not new, though: they have only been moved.
	devicesChanged := r.reported == gpuVersion{} && r.isOwn()
	if devicesChanged || inventory.scanTimer.isDue(r.wholeHost()) {
		inventory.scan(r.wholeHost())
	}
	version := inventory.version()
	if version == r.reported {
		out.Defer()
		return nil
	}
	r.reported = version

	out.Fail(inventory.scanErr)
	if len(inventory.gpus) == 0 {
		return nil
	}
	for _, a := range r.adapters {
		r.report(out, a)
	}
	// The checks look at the distance alone, and that is no reason to wake a GPU.
	if r.Exports(r.metrics.gpu) && inventory.uuids.lacksAny() {
		out.Child(r.uuids)
	}
	return nil
}

func (r *nearestGPUsReader) report(out *collect.Output, a adapter) {
	position, err := topology.Locate(r.wholeHost(), a.pciAddress)
	if err != nil {
		out.Fail(err)
		return
	}
	gpus, distance := topology.NearestGPUs(position, r.hostGPUs.gpus)
	if !distance.IsNear() && !r.reportsFarGPUs(a) {
		return
	}
	labels := out.Labels().
		Text(semconv.DeviceNameKey, a.name).
		Text(semconv.PodUIDKey, r.podUID).
		Int(semconv.NamespaceKey, r.namespace).
		Text(semconv.GPUDistanceKey, distanceNames[distance])
	for _, gpu := range gpus {
		ofGPU := labels.
			Text(semconv.GPUPCIAddressKey, gpu.Address).
			Text(semconv.GPUUUIDKey, r.hostGPUs.uuids.of(gpu))
		out.Level(r.metrics.gpu, ofGPU, 1)
	}
}

// reportsFarGPUs says whether an adapter that shares no switch with a GPU gets any series.
func (r *nearestGPUsReader) reportsFarGPUs(a adapter) bool {
	if r.hostGPUs.scanErr != nil {
		return false // The function that could not be read may be a nearer GPU.
	}
	// There can be hundreds of virtual functions, and each would be equally far from many GPUs.
	return !topology.PCIFunction(r.wholeHost(), a.pciAddress).IsVirtualFunction()
}

var distanceNames = [...]string{
	topology.SameSwitch:     semconv.GPUDistancePIX,
	topology.SharedSwitch:   semconv.GPUDistancePXB,
	topology.SameHostBridge: semconv.GPUDistancePHB,
	topology.SameNUMANode:   semconv.GPUDistanceNode,
	topology.OtherNUMANode:  semconv.GPUDistanceSys,
}
