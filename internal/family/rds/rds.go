// Package rds turns the counters and connections of Reliable Datagram Sockets into metrics.
package rds

import (
	"maps"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

// mapping is the family's one source. It keeps what has to be remembered from one read to the next.
type mapping struct {
	*collect.Env
	reader *rds.Reader

	counters      map[string]*collect.Metric // by the kernel's name
	other         *collect.Metric
	wantsCounters bool
	connections

	// onlineCPUs is the list at the last read, and cpuChanges counts how often it has changed.
	onlineCPUs string
	cpuChanges uint64

	// loader is nil unless per-CPU values are wanted, and perCPUReadAt is when they were last read.
	loader       *loader
	perCPUReadAt time.Time
}

func sources(env *collect.Env) []*collect.Source {
	if !env.WantsFamily(semconv.FamilyRDS) {
		return nil
	}
	m := &mapping{
		Env:         env,
		reader:      rds.NewReader(env.Host),
		counters:    counterMetrics(),
		other:       collect.Named(semconv.RDSOther),
		connections: newConnections(),
	}
	env.RuleOutUnless(env.RDSPeers, m.up, m.status, m.messages, m.queued)
	m.ruleOutCountersOfOtherKernels()
	m.wantsCounters = env.Wants(m.other) || env.Wants(slices.Collect(maps.Values(m.counters))...)
	if m.wantsCounters && env.EBPF && env.PerCPU {
		m.loader = newLoader(env)
	}
	return []*collect.Source{{Key: "rds", Family: semconv.FamilyRDS, Read: m.read}}
}

// ruleOutCountersOfOtherKernels saves the SDK the instruments that the running kernel cannot feed. If one of those
// counters appears all the same, it is exported as rdma.rds.other.
func (m *mapping) ruleOutCountersOfOtherKernels() {
	release, isCurrent := host.Of(m.Host).RunsCurrentKernel()
	if !isCurrent {
		return
	}
	lacking := map[*collect.Metric]bool{}
	for name, metric := range m.counters {
		if currentKernelLacks(release, name) {
			lacking[metric] = true
			delete(m.counters, name)
		}
	}
	m.RuleOut(func(metric *collect.Metric) bool { return lacking[metric] })
}

func (m *mapping) read(out *collect.Output) error {
	modules, err := m.reader.Modules()
	if err != nil {
		return err
	}
	if m.wantsCounters {
		totals, err := m.reader.Totals()
		if err != nil {
			return err
		}
		m.reportCounters(out, modules, totals)
	}
	m.reportConnections(out, modules)
	return nil
}
