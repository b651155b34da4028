// Package ports maps devices and their ports: the families port, mlx5 and ethtool.
//
// Its sources form a tree, so that each is read only after the one above it has answered:
//
//	view ─ device ─ port counters ┬ link ─ carrier and its speed ─ statistics of each member
//	                              └ owners
package ports

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// family is what all views share.
type family struct {
	*collect.Env
	name semconv.Family // under which the reads are accounted for
	metrics
	wantsStatistics bool
	rtnl            collect.Lane
}

// Family is the collect.Family.
func Family(env *collect.Env) []*collect.Source {
	f := &family{Env: env, metrics: newMetrics()}
	env.RuleOutUnless(env.Owners, f.ownerResources, f.ownerMemory, f.ownerCounter)
	env.RuleOutUnless(env.PerCPU, f.interrupts)
	env.RuleOutUnless(env.UnsafeReads, f.deviceCounter, f.deviceGauge)
	for _, name := range []semconv.Family{semconv.FamilyEthtool, semconv.FamilyMLX5, semconv.FamilyPort} {
		if env.WantsFamily(name) {
			f.name = name
		}
	}
	if f.name == "" {
		return nil
	}
	for _, s := range statistics() {
		f.wantsStatistics = f.wantsStatistics || s.metric.Family == semconv.FamilyEthtool && env.Wants(s.metric)
	}
	sources := []*collect.Source{f.newView("port", env.Host, place{namespace: -1})}
	if env.Owners && env.EnterNamespaces {
		sources = append(sources, f.newNamespaces())
	}
	return sources
}

// place says whose network namespace a view shows. For our own, it has neither pod nor namespace.
type place struct {
	podUID    string
	namespace int
}

// isOwn reports whether the place is our own network namespace.
func (p place) isOwn() bool { return p == place{namespace: -1} }

// view lists the devices of one network namespace.
type view struct {
	*family
	place
	host    *readers.Host
	reader  *rdma.Reader
	devices map[*rdma.Device]*collect.Source
	lanes   map[uint64]*lanes
	claims  claims
	// names has the names that the devices of each function had, by the function's ID.
	names map[uint64][]string

	unsupported   []error
	unsupportedAt time.Time
}

// lanes stay with a device when it is renamed, so that a new name does not get a second read stuck.
type lanes struct{ counters, link, owners collect.Lane }

func (f *family) newView(key string, host *readers.Host, at place) *collect.Source {
	v := &view{family: f, place: at, host: host, reader: rdma.NewReader(host)}
	return &collect.Source{Key: key, Family: f.name, Read: v.read}
}

func (v *view) read(out *collect.Output) error {
	v.noteUnsupportedAdapters(out)
	devices, err := v.reader.Devices()
	if err != nil {
		return err
	}
	unchanged := len(devices) == len(v.devices)
	for _, d := range devices {
		_, known := v.devices[d]
		unchanged = unchanged && known
	}
	if !unchanged {
		v.update(devices)
	}
	for _, d := range devices {
		if source := v.devices[d]; source != nil {
			out.Child(source)
		}
	}
	return nil
}

func (v *view) update(devices []*rdma.Device) {
	oldSources, oldLanes, oldNames := v.devices, v.lanes, v.names
	v.devices, v.lanes, v.names = map[*rdma.Device]*collect.Source{}, map[uint64]*lanes{}, map[uint64][]string{}
	for _, d := range devices {
		own := oldLanes[d.ID()]
		if own == nil || d.ID() == 0 { // 0 where the file system has no ids
			own = new(lanes)
		}
		v.lanes[d.ID()] = own

		// The adapter keeps its counters when its driver registers the device anew, so they go by the function.
		identity := cmp.Or(topology.DeviceFunction(v.kernelHost(), d.Name()).ID(), d.ID())
		v.names[identity] = append(v.names[identity], d.Name())
		renamed := len(oldNames[identity]) > 0 && !slices.Contains(oldNames[identity], d.Name())

		source, known := oldSources[d]
		if !known && v.Devices.Allows(d.Name()) {
			source = v.newDevice(&device{view: v, rdma: d, lanes: own, identity: identity, renamed: renamed, virtual: d.Virtual()})
		}
		v.devices[d] = source
	}
}

func (v *view) kernelHost() *host.Host { return host.Of(v.host) }

// describeEvery is how long what hardly ever changes is believed.
const describeEvery = 5 * time.Minute

// due reports whether something last read at that time is to be read now, and if so notes it. Files and recordings cost nothing.
func (v *view) due(last *time.Time) bool {
	if !last.IsZero() && time.Since(*last) < describeEvery && v.kernelHost().IsLive() {
		return false
	}
	*last = time.Now()
	return true
}
