package rtrs

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// These rules say what a redacted recording may keep of the files that this package reads.
func init() {
	const (
		class   = "sys/class/{rtrs-client,rtrs-server}"
		session = class + "/*"
		path    = session + "/paths/*"
	)
	host.DeclareFiles(
		host.FileRule{Path: class, Entries: redact.StandIn("session%d")},
		host.FileRule{Path: session + "/mpath_policy", Content: redact.Keep},
		host.FileRule{Path: session + "/paths", Entries: redactPathName},
		host.FileRule{Path: path + "/hca_name", Content: redact.EachLine(redact.Device)},
		host.FileRule{Path: path + "/{hca_port,state,cur_latency}", Content: redact.Keep},
		host.FileRule{Path: path + "/stats/{rdma,reconnects,cpu_migration,cpu_migration_from,cpu_migration_to}", Content: redact.Keep},
	)
}

// redactPathName replaces both addresses of a name such as "ip:A@gid:B" (rtrs_addr_to_str in drivers/infiniband/ulp/rtrs/rtrs.c).
func redactPathName(names *redact.Names, name string) string {
	ends := strings.Split(name, "@")
	for i, end := range ends {
		kind, address, _ := strings.Cut(end, ":")
		if kind == "ip" || kind == "gid" {
			ends[i] = kind + ":" + redact.Host(names, address)
		} else {
			ends[i] = redact.Host(names, end)
		}
	}
	return strings.Join(ends, "@")
}
