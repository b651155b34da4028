// Package rds turns the counters and connections of Reliable Datagram Sockets into metrics.
package rds

import (
	"maps"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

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

	loader       *loader // nil unless per-CPU values are wanted
	perCPUWorked bool    // whether the per-CPU values have ever been read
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

// moduleOf returns the ID of the module that keeps a counter. It changes when the module is loaded again.
func moduleOf(modules rds.Modules, counter string) uint64 {
	switch {
	case strings.HasPrefix(counter, "ib_"):
		return modules.IB
	case strings.HasPrefix(counter, "tcp_"):
		return modules.TCP
	}
	return modules.Core
}

// metricOf returns nil for a name that is not known to be a counter.
func (m *mapping) metricOf(name string, isOracle bool) *collect.Metric {
	if isOracle && name == "ib_rx_total_frags" {
		return nil // In Oracle's kernels this rises and falls.
	}
	return m.counters[name]
}

// reportCounters reports each counter either for each CPU or as a total, and never as both.
func (m *mapping) reportCounters(out *collect.Output, modules rds.Modules, totals rds.Totals) {
	var reportedPerCPU map[string]bool
	if m.loader != nil {
		var worked bool
		reportedPerCPU, worked = m.reportPerCPU(out, modules, totals.Oracle)
		if !worked && m.perCPUWorked {
			// The engine now holds the per-CPU series, and totals beside them would count everything twice. So no total
			// is reported, and the counters that have only a total are held as well.
			out.Begin(nil, "totals")
			out.Fail(errNoPrograms)
			return
		}
		m.perCPUWorked = worked
	}

	// The kernel adds up only the CPUs that are online (rds_stats_info in net/rds/stats.c). When a CPU goes offline or
	// comes back, the totals therefore jump although nothing has happened.
	if totals.OnlineCPUs != m.onlineCPUs {
		m.onlineCPUs = totals.OnlineCPUs
		m.cpuChanges++
	}
	out.Begin(nil, "totals")
	for _, counter := range totals.Counters {
		metric := m.metricOf(counter.Name, totals.Oracle)
		switch {
		case metric == nil:
			out.Level(m.other, out.Labels().Text(semconv.CounterNameKey, counter.Name), counter.Value)
		case !reportedPerCPU[counter.Name]:
			identity := series.Identity{Object: moduleOf(modules, counter.Name), Scope: m.cpuChanges}
			out.Count(metric, out.Labels(), series.Reading{Value: counter.Value, Identity: identity})
		}
	}
}

// reportPerCPU returns the names of the counters that it has reported, and whether the values could be read.
func (m *mapping) reportPerCPU(out *collect.Output, modules rds.Modules, isOracle bool) (reported map[string]bool, worked bool) {
	out.Begin(nil, "per CPU")
	if !m.loader.isReady(modules) {
		out.Child(m.loader.source)
		out.Fail(errNoPrograms)
		return nil, false
	}
	counters, err := m.reader.PerCPU()
	out.Fail(err)
	reported = map[string]bool{}
	for _, counter := range counters {
		metric := m.metricOf(counter.Name, isOracle)
		if metric == nil {
			continue
		}
		reported[counter.Name] = true
		reading := series.Reading{Identity: series.Identity{Object: moduleOf(modules, counter.Name)}}
		for cpu, value := range counter.PerCPU {
			reading.Value = value
			out.CountOnCPU(metric, out.Labels(), cpu, cpu == 0, reading)
		}
	}
	return reported, err == nil
}
