package nfs

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// client reports the RDMA transports in mountstats. The transports to one server are added up.
type client struct {
	reader *nfsrdma.Reader

	// counters has the metric of each field that counts, by the field's name, which is also the end of the metric's.
	counters                     map[string]*collect.Metric
	fields                       []string // the keys of counters, in order
	count, connectTime, idleTime *collect.Metric

	outstanding      *collect.Metric
	wantsOutstanding bool // This metric has files of its own, which are read only if it is wanted.

	// known has the IDs of the transports that have been seen. One that was unmounted may live on in a container,
	// and come back with all of its past.
	known map[string]bool
	// knowsAll says that the last read was complete, so that a transport that is not known is new.
	knowsAll bool
}

func newClient(env *collect.Env) *client {
	counters := family.CountersBelow(semconv.NFSClientPrefix)
	outstanding := collect.Named(semconv.NFSClientOutstanding)
	return &client{
		known:       map[string]bool{},
		reader:      nfsrdma.NewReader(env.Host),
		counters:    counters,
		fields:      slices.Sorted(maps.Keys(counters)),
		count:       collect.Named(semconv.NFSClientTransportCount),
		connectTime: collect.Named(semconv.NFSClientConnectTime),
		idleTime:    collect.Named(semconv.NFSClientIdleTime),

		outstanding:      outstanding,
		wantsOutstanding: env.Wants(outstanding),
	}
}

func (c *client) metrics() []*collect.Metric {
	return append(slices.Collect(maps.Values(c.counters)), c.count, c.connectTime, c.idleTime, c.outstanding)
}

var errNoMounts = fault.Absent("NFS/RDMA client", "nothing is mounted with proto=rdma", "in a container, mount the host's /proc and set the root")

func (c *client) read(out *collect.Output) error {
	transports, err := c.reader.Transports()
	if len(transports) == 0 {
		c.knowsAll = false
		if err == nil {
			err = errNoMounts
		}
		return err
	}
	out.Fail(err)
	byServer := map[string][]nfsrdma.Transport{}
	for _, transport := range transports {
		byServer[transport.Server] = append(byServer[transport.Server], transport)
	}
	for _, server := range slices.Sorted(maps.Keys(byServer)) {
		c.reportServer(out, out.Labels().Text(semconv.ServerAddressKey, server), byServer[server])
	}
	c.remember(transports, err == nil)
	if c.wantsOutstanding {
		c.reportOutstanding(out)
	}
	return nil
}

// reportOutstanding reports the calls that wait. Only they tell a client that has lost its server from an idle one.
func (c *client) reportOutstanding(out *collect.Output) {
	out.Begin(nil, "queues")
	outstanding, err := c.reader.Outstanding()
	out.Fail(err)
	for _, server := range slices.Sorted(maps.Keys(outstanding)) {
		out.Level(c.outstanding, out.Labels().Text(semconv.ServerAddressKey, server), outstanding[server])
	}
}

func (c *client) remember(transports []nfsrdma.Transport, complete bool) {
	// This bounds the memory on a host that keeps mounting other servers.
	const maxUnmounted = 10_000
	if len(c.known) > len(transports)+maxUnmounted {
		clear(c.known)
	}
	for _, transport := range transports {
		c.known[transport.ID] = true
	}
	c.knowsAll = complete
}

// reportServer reports the transports to one server.
func (c *client) reportServer(out *collect.Output, labels *collect.Labels, transports []nfsrdma.Transport) {
	var connecting, idle []uint64
	for _, transport := range transports {
		// If one field has fallen, a new transport has taken the old one's place.
		out.BeginClearedTogether(nil, "transport")
		reading := series.Reading{Part: series.Part{Name: transport.ID}}
		if c.knowsAll && !c.known[transport.ID] {
			reading.Origin = series.Zero // The transport is new, so all of its counts have happened since the last read.
		}
		for _, name := range c.fields {
			if value, present := transport.Fields[name]; present {
				reading.Value = value
				out.Count(c.counters[name], labels, reading)
			}
		}
		connecting = append(connecting, transport.Fields["connect_time"])
		if seconds, present := transport.Fields["idle_time"]; present {
			idle = append(idle, seconds)
		}
	}
	out.Level(c.count, labels, uint64(len(transports)))
	out.Level(c.connectTime, labels, slices.Max(connecting))
	if len(idle) > 0 {
		out.Level(c.idleTime, labels, slices.Min(idle))
	}
}
