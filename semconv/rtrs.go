package semconv

// Metrics of RTRS, the RDMA transport below the RNBD block device.
const (
	RTRSIO            = "rdma.rtrs.io"
	RTRSRequests      = "rdma.rtrs.requests"
	RTRSInflight      = "rdma.rtrs.inflight"
	RTRSFailovers     = "rdma.rtrs.failovers"
	RTRSReconnects    = "rdma.rtrs.reconnects"
	RTRSCPUMigrations = "rdma.rtrs.cpu_migrations"
	RTRSPathUp        = "rdma.rtrs.path.up"
	RTRSHeartbeat     = "rdma.rtrs.heartbeat.latency"
	RTRSSessionInfo   = "rdma.rtrs.session.info"
)

func rtrsMetrics() []Metric {
	paths := group(FamilyRTRS, keys{RTRSRoleKey, RTRSSessionKey, RTRSPathKey, DeviceNameKey, PortNumberKey}, []entry{
		{RTRSIO, Counter, "By", "stats/rdma", "Data read and written, with the upper layer's headers, as the client sees it.", byOperation},
		{RTRSRequests, Counter, "{request}", "stats/rdma", "Requests. One that failed over counts on both paths.", byOperation},
		{RTRSInflight, UpDown, "{request}", "stats/rdma", "Requests in flight. A client counts them only under the min-inflight policy.", nil},
		{RTRSFailovers, Counter, "{request}", "stats/rdma", "Requests that a client's path took over from a failed one.", nil},
		{RTRSReconnects, Counter, "{attempt}", "stats/reconnects", "A client's attempts to connect again.", keys{ReconnectResultKey}},
		{RTRSCPUMigrations, Counter, "{completion}", "stats/cpu_migration*", "Completions handled away from their connection's CPU. Each counts in both directions.", keys{MigrationDirectionKey, CPUKey}},
		{RTRSPathUp, UpDown, "1", "state", "1 if a client's path is connected, else 0.", nil},
		{RTRSHeartbeat, Gauge, "s", "cur_latency", "Round trip of a client's last heartbeat; not the latency of I/O.", nil},
	}...)
	sessions := group(FamilyRTRS, keys{RTRSRoleKey, RTRSSessionKey},
		entry{RTRSSessionInfo, UpDown, "1", "mpath_policy", "Always 1; has a client session's multipath policy.", keys{RTRSPolicyKey}})
	return withEssential(append(paths, sessions...), RTRSIO, RTRSPathUp, RTRSReconnects)
}
