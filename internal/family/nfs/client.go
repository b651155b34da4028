package nfs

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/semconv"
)

type client struct {
	reader                       *nfsrdma.Reader
	metrics                      map[string]*collect.Metric
	fields                       []string
	count, connectTime, idleTime *collect.Metric
	ids                          map[string]bool // of the transports of the last read, if it was whole
}

func newClient(env *collect.Env) *client {
	c := &client{
		reader: nfsrdma.NewReader(env.Host), metrics: collect.ByKernelName(semconv.NFSClientPrefix, "mountstats "),
		count:       collect.Named(semconv.NFSClientTransportCount),
		connectTime: collect.Named(semconv.NFSClientConnectTime), idleTime: collect.Named(semconv.NFSClientIdleTime),
	}
	maps.DeleteFunc(c.metrics, func(_ string, m *collect.Metric) bool { return m.Kind != semconv.Counter })
	c.fields = slices.Sorted(maps.Keys(c.metrics))
	return c
}

var errNoMounts = fault.Absent("NFS/RDMA client", "nothing is mounted with proto=rdma", "in a container, mount the host's /proc and set the root")

func (c *client) read(out *collect.Output) error {
	transports, err := c.reader.Transports()
	before := c.ids
	if c.ids = nil; len(transports) == 0 {
		if err == nil {
			err = errNoMounts
		}
		return err
	}
	out.Fail(err)
	byServer, ids := map[string][]nfsrdma.Transport{}, map[string]bool{}
	for _, transport := range transports {
		ids[transport.ID] = true
		byServer[transport.Server] = append(byServer[transport.Server], transport)
	}
	for _, server := range slices.Sorted(maps.Keys(byServer)) {
		c.reportServer(out, out.Labels().Text(semconv.ServerAddressKey, server), byServer[server], before)
	}
	if err == nil {
		c.ids = ids
	}
	return nil
}

func (c *client) reportServer(out *collect.Output, labels *collect.Labels, transports []nfsrdma.Transport, before map[string]bool) {
	var connecting, idle []uint64
	for _, transport := range transports {
		// If one field has fallen, a new transport has taken the old one's place.
		out.BeginClearedTogether(nil, "transport")
		reading := series.Reading{Part: series.Part{Name: transport.ID}}
		if before != nil && !before[transport.ID] {
			reading.Origin = series.Zero
		}
		for _, name := range c.fields {
			if value, present := transport.Fields[name]; present {
				reading.Value = value
				out.Count(c.metrics[name], labels, reading)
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
