package rdma

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/topology"
)

// These rules say what a redacted recording may keep of the files that this package reads. Package topology has those
// for netdevs and for the functions behind devices.
func init() {
	const (
		device = topology.DeviceClass + "/*"
		port   = device + "/ports/*"
	)
	host.DeclareFiles(
		host.FileRule{Path: device + "/{fw_ver,board_id,hca_type}", Content: redact.Keep},
		host.FileRule{Path: device + "/node_guid", Content: redact.EachLine(redact.GUID)},
		host.FileRule{Path: device + "/node_desc", Content: redact.EachLine(redactDescription)},
		host.FileRule{Path: device + "/hw_counters", Entries: redact.Keep},
		host.FileRule{Path: device + "/hw_counters/*", Content: redact.Keep},
		host.FileRule{Path: device + "/device/numa_node", Content: redact.Keep},

		host.FileRule{Path: device + "/ports", Entries: redact.Number},
		host.FileRule{Path: port + "/{state,phys_state,rate,link_layer}", Content: redact.Keep},
		host.FileRule{Path: port + "/gid_attrs/ndevs/0", Content: redact.EachLine(redact.Netdev)},
		host.FileRule{Path: port + "/{counters,counters_ext,hw_counters}", Entries: redact.Keep},
		host.FileRule{Path: port + "/{counters,counters_ext,hw_counters}/*", Content: redact.Keep},

		host.FileRule{Path: device + "/device/msi_irqs", Entries: redact.Number},
		host.FileRule{Path: "sys/kernel/irq", Entries: redact.Number},
		host.FileRule{Path: "sys/kernel/irq/*/actions", Content: keepCompletionWord},
		host.FileRule{Path: "sys/kernel/irq/*/per_cpu_count", Content: redact.Keep},
	)
}

// redactDescription keeps the one description that identifies a driver. Others hold the host's name.
func redactDescription(names *redact.Names, description string) string {
	if description == topology.SoftIWARPDescription {
		return description
	}
	return names.StandIn("description%d", description)
}

// keepCompletionWord keeps only the word that marks a completion interrupt. The rest of its name may be a netdev's.
func keepCompletionWord(_ *redact.Names, actions string) string {
	for _, word := range completionWords {
		if strings.Contains(strings.ToLower(actions), word) {
			return word + "\n"
		}
	}
	return ""
}
