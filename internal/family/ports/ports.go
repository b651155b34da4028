// Package ports maps devices and their ports: the families port, mlx5 and ethtool.
//
// Its sources form a tree, so that each is read only after the one above it has answered:
//
//	view ─ device ─ port counters ┬ link ─ carrier and its speed ─ statistics of each member
//	                              └ owners
package ports

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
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
	// rtnl is the lane of all reads that take the RTNL lock on purpose.
	rtnl schedule.Lane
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
	// queues has those of each device by its ID, and occupants the device that has each name.
	queues    map[uint64]*queues
	occupants map[string]occupant
	claims    claims

	unsupported   []error
	unsupportedAt time.Time
}

// queues keep the reads of one device from piling up in it. They stay with the device when it is renamed,
// so that a new name does not get a second read stuck.
type queues struct {
	counters, link, owners schedule.Lane
	gate                   schedule.Gate
}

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

// update makes a source for each device that is new, or has a new name.
func (v *view) update(devices []*rdma.Device) {
	sources := make(map[*rdma.Device]*collect.Source, len(devices))
	allQueues := make(map[uint64]*queues, len(devices))
	occupants := make(map[string]occupant, len(devices))
	for _, d := range devices {
		own := v.queues[d.ID()]
		if own == nil || d.ID() == 0 { // The ID is 0 where the file system has none.
			own = new(queues)
		}
		allQueues[d.ID()] = own

		source, known := v.devices[d]
		occupant := v.occupants[d.Name()]
		if !known && v.Devices.Allows(d.Name()) {
			occupant = v.newOccupant(d)
			source = v.newDevice(&device{view: v, rdma: d, queues: own, identity: occupant.identity, virtual: d.Virtual()})
		}
		sources[d] = source
		occupants[d.Name()] = occupant
	}
	v.devices = sources
	v.queues = allQueues
	v.occupants = occupants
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
