// Package ports turns what the kernel says of devices and their ports into the families port, mlx5 and ethtool.
//
// Its sources form a tree, so that each is read only after the one above it has answered:
//
//	list of devices                      view.go
//	├ nearest GPUs                       gpu.go
//	│ └ their UUIDs                      gpu_uuids.go
//	└ device, PCIe errors, uverbs node   device.go
//	  ├ health reporters                 reporters.go
//	  ├ counters and peaks of a port     counters.go, peaks.go
//	  │ ├ state and addresses            link.go, status.go
//	  │ │ ├ physical layer, by IPoIB     ipoib.go
//	  │ │ ├ neighbors                    neighbor.go, neighbor_lldp.go
//	  │ │ └ speed of its netdev          carrier.go
//	  │ │   ├ ethtool statistics         member.go
//	  │ │   ├ FEC, why it is down        ethernet.go
//	  │ │   ├ PFC and trust              qos.go
//	  │ │   └ transceiver module         optics.go
//	  │ ├ temperatures of the device     sensors.go
//	  │ └ owners of the device           owners.go
//	  └ names of an embedded switch's    switchdev.go
//	    new netdevs
//
// The types [shared], [view], [device] and [port] hold what several sources have in common, and each embeds the one
// before it. A type whose name ends in Reader is the state of a single source. Sources run concurrently, so whatever
// one of them changes for another is atomic or has a lock.
//
// Unless a comment says otherwise, the kernel's files are named from drivers/infiniband in Linux 6.12.
// docs/topology.md describes the result as a user sees it.
package ports

import (
	"strings"
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/semconv"
)

// shared is what all sources of the package have in common.
type shared struct {
	*collect.Env
	metrics metrics
	// family is the name under which the sources appear in rdma.reader.*. Only ethtool statistics have their own.
	family semconv.Family
	// wantsStatistics is set if any ethtool statistic is selected for its own sake.
	wantsStatistics bool
	// wantsOptics is set if any metric of a transceiver module is.
	wantsOptics bool
	// wantsPhysicalLayer is set if any of physicalLayerMetrics is.
	wantsPhysicalLayer bool
	// rtnlLane is the lane of the sources that are scheduled by [device.underRTNL]. The host has one lock, so it has one lane.
	rtnlLane schedule.Lane
	// qosChanges counts the times that a port's DCB settings were found changed. qosRound is what it was when the
	// running collection began; see [qosReader].
	qosChanges, qosRound atomic.Uint64
	// slow says when the slow rounds are.
	slow slowRounds
	// hostGPUs serves the devices of all network namespaces.
	hostGPUs gpuInventory
}

// sources returns the sources at the top of the tree. It is a [collect.Family].
func sources(env *collect.Env) []*collect.Source {
	m := newMetrics()
	env.RuleOutUnless(env.Owners, m.ownerResources, m.ownerMemory, m.ownerCounter, m.ownerQueuePairs)
	env.RuleOutUnless(env.Neighbors, m.neighbor)
	if !env.Optics {
		env.RuleOut(isOfModule)
	}
	env.RuleOutUnless(env.PerCPU, m.interrupts)
	env.RuleOutUnless(env.UnsafeReads, m.deviceCounter, m.deviceGauge)
	env.RuleOutUnless(env.PeakPeriod > 0, m.peak, m.utilization)
	if env.Wants(m.peak, m.utilization) {
		// The traffic of each collection shows whether the device answers, and a sample is compared with the speed.
		env.AlsoRead(m.io, m.speed)
	}

	name, selected := firstSelectedFamily(env)
	if !selected {
		return nil
	}
	s := &shared{
		Env:                env,
		metrics:            m,
		family:             name,
		wantsStatistics:    wantsAnyStatistic(env),
		wantsOptics:        env.WantsAny(isOfModule),
		wantsPhysicalLayer: env.WantsAny(isOfPhysicalLayer),
	}
	s.slow.interval = slowIntervalOf(env)
	top := []*collect.Source{s.newView("port", env.Host, ownNetns)}
	if env.Owners && env.EnterNamespaces {
		top = append(top, s.newNamespaces())
	}
	return top
}

func isOfModule(m *collect.Metric) bool { return strings.HasPrefix(m.Name, "rdma.port.module.") }

// firstSelectedFamily chooses the family under which the reads are accounted for. One read serves all three, and it
// must not appear under a family that the user has left out.
func firstSelectedFamily(env *collect.Env) (name semconv.Family, selected bool) {
	for _, name := range []semconv.Family{semconv.FamilyPort, semconv.FamilyMLX5, semconv.FamilyEthtool} {
		if env.WantsFamily(name) {
			return name, true
		}
	}
	return "", false
}
