// Package rtrs turns the sessions and paths of RTRS, the RDMA Transport, into metrics.
package rtrs

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rtrs"
	"github.com/otelrdma/otelrdma/semconv"
)

// mapping is the family's one source.
type mapping struct {
	*collect.Env
	reader                                         *rtrs.Reader
	io, requests, inflight, failovers              *collect.Metric
	reconnects, migrations, up, heartbeat, session *collect.Metric

	paths map[pathKey]rtrs.Path // as of the last read
}

type pathKey struct {
	role          rtrs.Role
	session, path string
}

func sources(env *collect.Env) []*collect.Source {
	if !env.WantsFamily(semconv.FamilyRTRS) {
		return nil
	}
	m := &mapping{
		Env:        env,
		reader:     rtrs.NewReader(env.Host),
		io:         collect.Named(semconv.RTRSIO),
		requests:   collect.Named(semconv.RTRSRequests),
		inflight:   collect.Named(semconv.RTRSInflight),
		failovers:  collect.Named(semconv.RTRSFailovers),
		reconnects: collect.Named(semconv.RTRSReconnects),
		migrations: collect.Named(semconv.RTRSCPUMigrations),
		up:         collect.Named(semconv.RTRSPathUp),
		heartbeat:  collect.Named(semconv.RTRSHeartbeat),
		session:    collect.Named(semconv.RTRSSessionInfo),
	}
	return []*collect.Source{{Key: "rtrs", Family: semconv.FamilyRTRS, Read: m.read}}
}

func (m *mapping) read(out *collect.Output) error {
	sessions, err := m.reader.Sessions()
	if len(sessions) == 0 {
		return err
	}
	out.Fail(err)
	before := m.paths
	m.paths = map[pathKey]rtrs.Path{}
	for _, session := range sessions {
		labels := out.Labels().Text(semconv.RTRSRoleKey, string(session.Role)).Text(semconv.RTRSSessionKey, session.Name)
		if session.Policy != "" {
			out.Level(m.session, labels.Text(semconv.RTRSPolicyKey, session.Policy), 1)
		}
		for _, path := range session.Paths {
			key := pathKey{session.Role, session.Name, path.Name}
			if path.Device == "" {
				// The device could not be read this time. Without its attributes, the path's counters would start new series.
				path.Device = before[key].Device
				path.Port = before[key].Port
			}
			m.paths[key] = path
			if m.Devices.Allows(path.Device) {
				m.reportPath(out, labels, session, path)
			}
		}
	}
	return nil
}

func (m *mapping) reportPath(out *collect.Output, sessionLabels *collect.Labels, session rtrs.Session, path rtrs.Path) {
	labels := sessionLabels.Text(semconv.RTRSPathKey, path.Name)
	if path.Device != "" {
		labels = labels.Text(semconv.DeviceNameKey, path.Device).Int(semconv.PortNumberKey, path.Port)
	}
	if m.Wants(m.io, m.requests, m.inflight, m.failovers) {
		m.reportTraffic(out, labels, session, path)
	}
	if session.Role == rtrs.Client {
		m.reportClient(out, labels, path)
	}
}

// reportTraffic reports stats/rdma, whose values are cleared together (rtrs-clt-stats.c and rtrs-srv-stats.c in
// drivers/infiniband/ulp/rtrs).
func (m *mapping) reportTraffic(out *collect.Output, labels *collect.Labels, session rtrs.Session, path rtrs.Path) {
	out.BeginClearedTogether(labels, "traffic")
	traffic, err := m.reader.Traffic(path)
	out.Fail(err)
	if err != nil {
		return
	}
	count := func(metric *collect.Metric, operation string, value uint64) {
		out.Count(metric, labels.Text(semconv.OperationKey, operation), series.Reading{Value: value, Identity: series.Identity{Object: path.ID}})
	}
	count(m.requests, "read", traffic.Reads)
	count(m.requests, "write", traffic.Writes)
	count(m.io, "read", traffic.ReadBytes)
	count(m.io, "write", traffic.WriteBytes)
	if session.Role == rtrs.Client {
		count(m.failovers, "", traffic.Failovers)
	}
	// Under any other policy a client does not count its requests in flight, and prints 0.
	if traffic.Inflight >= 0 && (session.Role == rtrs.Server || session.Policy == rtrs.PolicyMinInflight) {
		out.Level(m.inflight, labels, uint64(traffic.Inflight))
	}
}

// reportClient reports the files that only a client's path has. Each is a section, since each can fail or be cleared alone.
func (m *mapping) reportClient(out *collect.Output, labels *collect.Labels, path rtrs.Path) {
	narrow := series.Reading{Rule: series.Wraps, Identity: series.Identity{Object: path.ID}}
	if m.Wants(m.up) {
		out.Begin(labels, "state")
		connected, err := m.reader.Connected(path)
		out.Fail(err)
		if err == nil {
			out.Flag(m.up, labels, connected)
		}
	}
	if m.Wants(m.heartbeat) {
		out.Begin(labels, "heartbeat")
		latency, err := m.reader.Heartbeat(path)
		out.Fail(err)
		if latency > 0 {
			out.FractionalLevel(m.heartbeat, labels, latency.Seconds())
		}
	}
	if m.Wants(m.reconnects) {
		out.BeginClearedTogether(labels, "reconnects")
		reconnects, err := m.reader.Reconnects(path)
		out.Fail(err)
		if err == nil {
			narrow.Value = uint64(reconnects.Succeeded)
			out.Count(m.reconnects, labels.Text(semconv.ReconnectResultKey, "success"), narrow)
			narrow.Value = uint64(reconnects.Failed)
			out.Count(m.reconnects, labels.Text(semconv.ReconnectResultKey, "failure"), narrow)
		}
	}
	if m.Wants(m.migrations) {
		// The two files are one section, since a write to either clears both.
		out.BeginClearedTogether(labels, "migrations")
		migrations, err := m.reader.Migrations(path)
		out.Fail(err)
		out.CountPerCPU(m.migrations, labels.Text(semconv.MigrationDirectionKey, "from"), migrations.From, narrow)
		out.CountPerCPU(m.migrations, labels.Text(semconv.MigrationDirectionKey, "to"), migrations.To, narrow)
	}
}
