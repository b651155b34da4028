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

	// These are the result of the last search for its nearest GPUs.
	gpus     []topology.GPU
	distance topology.Distance
	err      error
}

// nearestGPUsReader reports the nearest GPUs of one list of devices. A new list gets a new reader.
type nearestGPUsReader struct {
	*view
	adapters []*adapter
	// uuids is its child, while the UUID of a GPU has yet to be asked for.
	uuids *collect.Source
	// placedAfter is the number of the scan from which the adapters have their GPUs, or 0 before the first read.
	placedAfter int
}

func (v *view) newNearestGPUs() *collect.Source {
	r := &nearestGPUsReader{view: v, uuids: v.newGPUUUIDs()}
	for _, name := range slices.Sorted(maps.Keys(v.deviceByName)) {
		// A device that the filters leave out has no address here.
		if address := v.deviceByName[name].pciAddress; address != "" {
			r.adapters = append(r.adapters, &adapter{name: name, pciAddress: address})
		}
	}
	if len(r.adapters) == 0 {
		return nil
	}
	return &collect.Source{
		Key:       "nearest GPUs",
		Family:    v.family,
		Schedule:  schedule.Settings{Rank: schedule.Second, Lane: &v.hostGPUs.scanLane},
		Secondary: true,
		Read:      r.read,
	}
}

// wholeHost is our own view of the host. PCI functions belong to no network namespace, so it serves every view.
func (s *shared) wholeHost() *host.Host { return host.Of(s.Host) }

// read reports at every collection, so that a UUID shows as soon as it is known. Between scans it asks the host nothing.
func (r *nearestGPUsReader) read(out *collect.Output) error {
	inventory := &r.hostGPUs
	// What brings a new adapter may bring a new GPU. A pod's devices are not new, though: they have only been moved.
	devicesChanged := r.placedAfter == 0 && r.isOwn()
	if devicesChanged || inventory.scanTimer.isDue(r.wholeHost()) {
		inventory.scan(r.wholeHost())
	}
	if r.placedAfter != inventory.scans {
		r.placedAfter = inventory.scans
		for _, a := range r.adapters {
			a.gpus, a.distance, a.err = r.findNearest(a.pciAddress)
		}
	}

	out.Fail(inventory.scanErr)
	for _, a := range r.adapters {
		out.Fail(a.err)
		r.report(out, a)
	}
	// The checks look at the distance alone, and that is no reason to wake a GPU.
	if r.Exports(r.metrics.gpu) && inventory.uuids.lacksAny() {
		out.Child(r.uuids)
	}
	return nil
}

func (r *nearestGPUsReader) findNearest(address string) ([]topology.GPU, topology.Distance, error) {
	if len(r.hostGPUs.gpus) == 0 {
		return nil, topology.UnknownDistance, nil
	}
	position, err := topology.Locate(r.wholeHost(), address)
	if err != nil {
		return nil, topology.UnknownDistance, err
	}
	gpus, distance := topology.NearestGPUs(position, r.hostGPUs.gpus)
	if !distance.IsNear() && !r.reportsFarGPUs(address) {
		return nil, topology.UnknownDistance, nil
	}
	return gpus, distance, nil
}

func (r *nearestGPUsReader) report(out *collect.Output, a *adapter) {
	for _, gpu := range a.gpus {
		labels := r.deviceLabels(out, a.name).
			Text(semconv.GPUDistanceKey, distanceNames[a.distance]).
			Text(semconv.GPUPCIAddressKey, gpu.Address).
			Text(semconv.GPUUUIDKey, r.hostGPUs.uuids.of(gpu))
		out.Level(r.metrics.gpu, labels, 1)
	}
}

// reportsFarGPUs says whether an adapter that shares no switch with a GPU gets any series.
func (r *nearestGPUsReader) reportsFarGPUs(address string) bool {
	if r.hostGPUs.scanErr != nil {
		return false // The function that could not be read may be a nearer GPU.
	}
	// There can be hundreds of virtual functions, and each would be equally far from many GPUs.
	return !topology.PCIFunction(r.wholeHost(), address).IsVirtualFunction()
}

var distanceNames = [...]string{
	topology.SameSwitch:     semconv.GPUDistancePIX,
	topology.SharedSwitch:   semconv.GPUDistancePXB,
	topology.SameHostBridge: semconv.GPUDistancePHB,
	topology.SameNUMANode:   semconv.GPUDistanceNode,
	topology.OtherNUMANode:  semconv.GPUDistanceSys,
}
