package rds

import (
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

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
