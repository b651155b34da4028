package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// netns says whose network namespace a view shows. Its fields become attributes of the devices' series.
type netns struct {
	// podUID is empty unless the namespace is a pod's.
	podUID string
	// namespace is the inode number of a namespace that is neither ours nor a pod's, and otherwise -1.
	namespace int
}

// ownNetns is our own network namespace.
var ownNetns = netns{namespace: -1}

func (n netns) isOwn() bool { return n == ownNetns }

// deviceLabels returns the attributes of a device in the namespace.
func (n netns) deviceLabels(out *collect.Output, name string) *collect.Labels {
	return out.Labels().
		Text(semconv.DeviceNameKey, name).
		Text(semconv.PodUIDKey, n.podUID).
		Int(semconv.NamespaceKey, n.namespace)
}

// view is the source that lists the devices of one network namespace (/sys/class/infiniband).
type view struct {
	*shared
	netns
	host   *readers.Host
	reader *rdma.Reader

	// These describe the last listing. A device that the filters leave out has a nil source.
	sources      map[*rdma.Device]*collect.Source
	lanesByID    map[uint64]*deviceLanes
	deviceByName map[string]registeredDevice
	// hadDevices is set once any listing has had a device.
	hadDevices bool

	netdevAssignments netdevAssignments
	gpus              gpuSources
	uverbs            uverbsNodes

	// unsupported has a note for each kind of adapter that the host has and that cannot be read.
	unsupported      []error
	unsupportedTimer refreshTimer
}

func (s *shared) newView(key string, h *readers.Host, in netns) *collect.Source {
	v := &view{
		shared: s,
		netns:  in,
		host:   h,
		reader: rdma.NewReader(h),
	}
	return &collect.Source{Key: key, Family: s.family, Read: v.read}
}

// kernelHost returns the internal form of the view's host, which package topology takes.
func (v *view) kernelHost() *host.Host { return host.Of(v.host) }

func (v *view) read(out *collect.Output) error {
	if v.isOwn() {
		v.qosRound.Store(v.qosChanges.Load())
		v.slow.advance()
	}
	v.noteUnsupportedAdapters(out)
	devices, err := v.reader.Devices()
	// A host that has lost its last device goes on reporting rdma.reader.up. Otherwise it would look as if its
	// collector had died.
	hasLostAll := v.isOwn() && v.hadDevices && fault.IsAbsent(err)
	if err != nil && !hasLostAll {
		return err
	}
	v.hadDevices = true
	if v.Explain && v.isOwn() {
		v.noteUnmatchedExclusions(out, devices)
	}
	if v.PeakPeriod > 0 && !v.Wants(v.metrics.peak, v.metrics.utilization) {
		out.Note(errPeaksNotSelected)
	}
	changed := v.hasChanged(devices)
	if changed {
		v.update(devices)
	}
	v.refreshUverbs(out, devices, changed)
	for _, d := range devices {
		if source := v.sources[d]; source != nil {
			out.Child(source)
		}
	}
	v.addGPUs(out, changed)
	return nil
}

// hasChanged compares a listing with the last one. The reader returns the same *rdma.Device for as long as a device
// is neither renamed nor registered anew.
func (v *view) hasChanged(devices []*rdma.Device) bool {
	for _, d := range devices {
		if _, known := v.sources[d]; !known {
			return true
		}
	}
	return len(devices) != len(v.sources)
}

// update makes a source for each device that is new or has a new name, and forgets the devices that are gone.
func (v *view) update(devices []*rdma.Device) {
	sources := make(map[*rdma.Device]*collect.Source, len(devices))
	lanesByID := make(map[uint64]*deviceLanes, len(devices))
	deviceByName := make(map[string]registeredDevice, len(devices))
	for _, d := range devices {
		lanes := v.lanesOf(d)
		source, known := v.sources[d]
		registered := v.deviceByName[d.Name()]
		if !known && v.Devices.Allows(d.Name()) {
			registered = v.identify(d)
			source = v.newDevice(d, lanes, registered.identity)
		}
		sources[d] = source
		lanesByID[d.ID()] = lanes
		deviceByName[d.Name()] = registered
	}
	v.sources = sources
	v.lanesByID = lanesByID
	v.deviceByName = deviceByName
}

// lanesOf returns the lanes that the device had in the last listing, under whatever name, or else new ones.
func (v *view) lanesOf(d *rdma.Device) *deviceLanes {
	lanes := v.lanesByID[d.ID()]
	// Where the file system gives no IDs, every device has the ID 0, and they must not share their lanes.
	if lanes == nil || d.ID() == 0 {
		return new(deviceLanes)
	}
	return lanes
}
