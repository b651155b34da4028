// Package rds maps Reliable Datagram Sockets.
package rds

import (
	"maps"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

type mapping struct {
	*collect.Env
	reader        *rds.Reader
	counters      map[string]*collect.Metric
	other         *collect.Metric
	wantsCounters bool
	// onlineCPUs is the list at the last read, and cpuChanges counts how often it has changed.
	onlineCPUs   string
	cpuChanges   uint64
	perCPUWorked bool
	loader       *loader
	connections
}

// Family is the collect.Family.
func Family(env *collect.Env) []*collect.Source {
	if !env.WantsFamily(semconv.FamilyRDS) {
		return nil
	}
	m := &mapping{
		Env: env, reader: rds.NewReader(env.Host), connections: newConnections(),
		counters: collect.ByKernelName(semconv.RDSPrefix, ""), other: collect.Named(semconv.RDSOther),
	}
	env.RuleOutUnless(env.RDSPeers, m.up, m.status, m.messages, m.queued)
	if release, current := host.Of(env.Host).RunsCurrentKernel(); current {
		// Should one of these turn up all the same, it goes to rdma.rds.other.
		foreign := func(metric *collect.Metric) bool {
			return metric.Family == semconv.FamilyRDS && (isOld(metric.Source) || isOracles(metric.Source) && !strings.Contains(release, "uek"))
		}
		env.RuleOut(foreign)
		maps.DeleteFunc(m.counters, func(_ string, metric *collect.Metric) bool { return foreign(metric) })
	}
	m.wantsCounters = env.Wants(m.other)
	for _, metric := range m.counters {
		m.wantsCounters = m.wantsCounters || env.Wants(metric)
	}
	if m.wantsCounters && env.EBPF && env.PerCPU {
		m.loader = newLoader(env)
	}
	return []*collect.Source{{Key: "rds", Family: semconv.FamilyRDS, Read: m.read}}
}

var (
	isOld     = collect.Filter{Include: []string{"ib_[rt]x_cq_call", "ib_rdma_mr_[a-z]*"}}.Allows
	isOracles = collect.Filter{Include: []string{"send_ping", "recv_pong", "*_hb_*", "*_mprds_*", "*_payload_*", "qos_*"}}.Allows
)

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

func (m *mapping) reportCounters(out *collect.Output, modules rds.Modules, totals rds.Totals) {
	metricOf := func(name string) *collect.Metric {
		if totals.Oracle && name == "ib_rx_total_frags" {
			return nil
		}
		return m.counters[name]
	}
	var perCPU map[string]bool
	if m.loader != nil {
		var read bool
		perCPU, read = m.reportPerCPU(out, modules, metricOf)
		if !read && m.perCPUWorked {
			// Totals beside the held values would count twice, so those that have no per-CPU values are held too.
			out.Begin(nil, "totals")
			out.Fail(errNoPrograms)
			return
		}
		m.perCPUWorked = read
	}

	// The totals leave out CPUs that are offline, so they step down and up without anything having happened.
	if totals.OnlineCPUs != m.onlineCPUs {
		m.onlineCPUs = totals.OnlineCPUs
		m.cpuChanges++
	}
	out.Begin(nil, "totals")
	for _, counter := range totals.Counters {
		if metric := metricOf(counter.Name); metric == nil {
			out.Level(m.other, out.Labels().Text(semconv.CounterNameKey, counter.Name), counter.Value)
		} else if !perCPU[counter.Name] {
			identity := series.Identity{Object: moduleOf(modules, counter.Name), Scope: m.cpuChanges}
			out.Count(metric, out.Labels(), series.Reading{Value: counter.Value, Identity: identity})
		}
	}
}

// reportPerCPU returns the names of the counters that it has reported, and whether the values could be read.
func (m *mapping) reportPerCPU(out *collect.Output, modules rds.Modules, metricOf func(string) *collect.Metric) (reported map[string]bool, read bool) {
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
		metric := metricOf(counter.Name)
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
