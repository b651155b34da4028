// Package rds turns the counters and connections of Reliable Datagram Sockets into metrics.
package rds

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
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

// maxPerCPUGap is how long the per-CPU series are held when they cannot be read. After that the totals take their place.
const maxPerCPUGap = 4 * time.Minute

// reportCounters reports each counter either for each CPU or as a total, and never as both.
func (m *mapping) reportCounters(out *collect.Output, modules rds.Modules, totals rds.Totals) {
	var reportedPerCPU map[string]bool
	if m.loader != nil {
		counters, err := m.readPerCPU(out, modules)
		switch {
		case err == nil:
			m.perCPUReadAt = time.Now()
			reportedPerCPU = m.reportPerCPU(out, modules, counters, totals.Oracle)
		case time.Since(m.perCPUReadAt) < maxPerCPUGap:
			// Totals beside the held per-CPU series would count everything twice, so all is held.
			for _, section := range []string{"per CPU", "totals"} {
				out.Begin(nil, section)
				out.Hold()
			}
			out.Fail(err)
			return
		default:
			out.Begin(nil, "eBPF") // No series is in this section, so the per-CPU series end.
			out.Fail(err)
		}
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

var errNotLoaded = fault.Absent("RDS", "its eBPF programs are not loaded yet", "")

// readPerCPU leaves it to the loader if programs have to be loaded first.
func (m *mapping) readPerCPU(out *collect.Output, modules rds.Modules) ([]rds.CPUCounter, error) {
	m.loader.noteModules(modules)
	if !m.loader.loaded.Load() {
		out.Child(m.loader.source)
		return nil, errNotLoaded
	}
	return m.reader.PerCPU()
}

// reportPerCPU returns the names of the counters that it has reported.
func (m *mapping) reportPerCPU(out *collect.Output, modules rds.Modules, counters []rds.CPUCounter, isOracle bool) map[string]bool {
	out.Begin(nil, "per CPU")
	reported := map[string]bool{}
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
	return reported
}
