package ports

import (
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// A program opens a device through its node in /dev/infiniband, which core/uverbs_main.c also lists in sysfs.
const (
	uverbsClass = "sys/class/infiniband_verbs"
	nodesDir    = "dev/infiniband"
	// kernelLogNode is in the host's /dev. A container's or a service's own does not have it, unless that has all nodes.
	kernelLogNode = "dev/kmsg"
)

// uverbsNodes has the nodes of a view's devices. The view's read keeps it up to date, and the devices' reads use it.
type uverbsNodes struct {
	// byDevice is nil if the nodes are not known.
	byDevice atomic.Pointer[map[string]uverbsNode]
	// isIncomplete is set by a device that has found its node missing.
	isIncomplete atomic.Bool
	timer        refreshTimer
}

// uverbsNode is empty for a device that sysfs lists no node for.
type uverbsNode struct {
	name   string
	exists bool
}

// refreshUverbs lists the nodes when the devices have changed, and again at each collection while one is missing,
// since a node appears a moment after its device.
func (v *view) refreshUverbs(out *collect.Output, devices []*rdma.Device, changed bool) {
	if !v.Wants(v.metrics.uverbsUp) || !v.isOwn() || len(devices) == 0 {
		return
	}
	wasIncomplete := v.uverbs.isIncomplete.Swap(false)
	if !changed && !wasIncomplete && !v.uverbs.timer.isDue(v.kernelHost()) {
		return
	}
	v.uverbs.timer.restart()
	nodes, err := listUverbs(v.kernelHost())
	if err != nil {
		v.uverbs.byDevice.Store(nil)
		if !fault.IsAbsent(err) {
			out.Note(err)
		}
		return
	}
	v.uverbs.byDevice.Store(&nodes)
}

func listUverbs(h *host.Host) (map[string]uverbsNode, error) {
	nodes := map[string]uverbsNode{}
	entries, err := h.List(uverbsClass)
	// A running kernel has the class once ib_uverbs is loaded. A copy of sysfs may just have left it out.
	isUnloaded := fault.IsAbsent(err) && h.IsLive()
	if err != nil && !isUnloaded {
		return nil, err
	}
	// A service or a container often has a /dev of its own, with the nodes of only the devices that it was given.
	canSeeNodes := (!h.IsLive() || h.Exists(kernelLogNode)) && h.Exists(nodesDir)
	for _, entry := range entries {
		device, err := h.Text(uverbsClass + "/" + entry.Name + "/ibdev")
		if fault.IsAbsent(err) {
			continue // It is the file abi_version, or its device has just gone.
		}
		if err != nil {
			return nil, err
		}
		nodes[device] = uverbsNode{name: entry.Name, exists: !canSeeNodes || h.Exists(nodesDir+"/"+entry.Name)}
	}
	return nodes, nil
}

// reportUverbs passes over a sub-device, which is not meant to have a node. A device gets its node a moment after it
// has appeared, and loses it a moment before it goes. So a missing one is believed only at the second read, if there will be one.
func (r *deviceReader) reportUverbs(out *collect.Output, labels *collect.Labels) {
	nodes := r.uverbs.byDevice.Load()
	if nodes == nil || r.description.SubDevice {
		return
	}
	node := (*nodes)[r.rdma.Name()]
	isNews := !node.exists && !r.lackedUverbs
	r.lackedUverbs = !node.exists
	if !node.exists {
		r.uverbs.isIncomplete.Store(true)
	}
	if isNews && !r.OneShot && r.kernelHost().IsLive() {
		return
	}
	out.Flag(r.metrics.uverbsUp, labels.Text(semconv.UverbsNameKey, node.name), node.exists)
}
