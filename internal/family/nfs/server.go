package nfs

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// serverCounters are the server's rdma_stat_* files that count (net/sunrpc/xprtrdma/svc_rdma.c). Each has a metric of
// the same name.
var serverCounters = []string{"recv", "read", "write", "sq_starve"}

// server reports those files.
type server struct {
	*collect.Env
	reader   *nfsrdma.Reader
	counters map[string]*collect.Metric // by the kernel's name
}

func newServer(env *collect.Env) *server {
	s := &server{Env: env, reader: nfsrdma.NewReader(env.Host), counters: map[string]*collect.Metric{}}
	for _, name := range serverCounters {
		s.counters[name] = collect.Named(semconv.NFSServerPrefix + name)
	}
	return s
}

func (s *server) metrics() []*collect.Metric { return slices.Collect(maps.Values(s.counters)) }

func (s *server) read(out *collect.Output) error {
	module, err := s.reader.Module()
	if err != nil {
		return err
	}
	read := s.reader.ServerCounters
	if s.UnsafeReads {
		read = s.reader.UnsafeServerCounters
	}
	values, err := read(func(name string) bool { return s.Wants(s.counters[name]) })
	if values == nil {
		// The reader will not risk the read on this kernel. Its error counts as absent, so only a note makes the user see it.
		out.Note(err)
		return err
	}
	out.Fail(err)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		out.Count(s.counters[name], out.Labels(), series.Reading{Value: values[name], Identity: series.Identity{Object: module}})
	}
	return nil
}
