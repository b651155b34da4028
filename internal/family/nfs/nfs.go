// Package nfs maps NFS over RDMA: the server's counters, its tracepoints, and the client's transports.
package nfs

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// Family is the collect.Family.
func Family(env *collect.Env) []*collect.Source {
	var sources []*collect.Source
	add := func(key string, wanted bool, read func(*collect.Output) error) {
		if wanted {
			sources = append(sources, &collect.Source{Key: key, Family: semconv.FamilyNFS, Read: read})
		}
	}
	s := server{env, nfsrdma.NewReader(env.Host), collect.ByKernelName(semconv.NFSServerPrefix, "rdma_stat_")}
	add("server", env.Wants(slices.Collect(maps.Values(s.metrics))...), s.read)
	t := newTrace(env)
	traced := []*collect.Metric{t.completions, t.errors, t.io, t.queueFull, t.chunks, t.latency}
	env.RuleOutUnless(env.EBPF, traced...)
	add("tracepoints", env.Wants(traced...), t.read)
	add("client", env.WantsAny(func(m *collect.Metric) bool { return slices.Contains(m.Attributes, semconv.ServerAddressKey) }), newClient(env).read)
	return sources
}

type server struct {
	*collect.Env
	reader  *nfsrdma.Reader
	metrics map[string]*collect.Metric
}

func (s server) read(out *collect.Output) error {
	module, err := s.reader.Module()
	if err != nil {
		return err
	}
	read := s.reader.ServerCounters
	if s.UnsafeReads {
		read = s.reader.UnsafeServerCounters
	}
	values, err := read(func(name string) bool { return s.Wants(s.metrics[name]) })
	if values == nil { // it has refused
		out.Note(err)
		return err
	}
	out.Fail(err)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		out.Count(s.metrics[name], out.Labels(), series.Reading{Value: values[name], Identity: series.Identity{Object: module}})
	}
	return nil
}
