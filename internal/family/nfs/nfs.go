// Package nfs turns NFS over RDMA into metrics. It has three sources: the server's counters, the server's tracepoints,
// and the client's transports.
package nfs

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

func sources(env *collect.Env) []*collect.Source {
	var list []*collect.Source
	add := func(key string, metrics []*collect.Metric, read func(*collect.Output) error) {
		if env.Wants(metrics...) {
			list = append(list, &collect.Source{Key: key, Family: semconv.FamilyNFS, Read: read})
		}
	}
	s := newServer(env)
	add("server", s.metrics(), s.read)

	t := newTrace(env)
	env.RuleOutUnless(env.EBPF, t.metrics()...)
	add("tracepoints", t.metrics(), t.read)

	c := newClient(env)
	add("client", c.metrics(), c.read)
	return list
}
