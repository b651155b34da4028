package topology

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/text"
)

// These rules say what a redacted recording may keep of the files that this package reads.
func init() {
	const netdev = "sys/class/net/*"
	host.DeclareFiles(
		host.FileRule{Path: DeviceClass, Entries: redact.Device},
		host.FileRule{Path: pciDevices, Entries: redact.PCIAddress},
		host.FileRule{Path: DeviceClass + "/*/node_type", Content: redact.Keep},
		host.FileRule{Path: DeviceClass + "/*/ports/*/gids", Entries: redact.Number},
		host.FileRule{Path: DeviceClass + "/*/ports/*/gids/*", Content: redact.EachLine(redactGID)},

		host.FileRule{Path: "proc/net/dev"},
		host.FileRule{Path: "proc/thread-self/net/dev"},
		host.FileRule{Path: "sys/class/net", Entries: redact.Netdev},
		host.FileRule{Path: netdev, Entries: redactLowerLink},
		host.FileRule{Path: netdev + "/{speed,flags,operstate,carrier_changes,phys_port_name,dev_port}", Content: redact.Keep},
		host.FileRule{Path: netdev + "/parent"},
		host.FileRule{Path: netdev + "/master", Link: redact.Netdev},
		host.FileRule{Path: netdev + "/bonding/slaves", Content: redact.EachLine(redact.EachWord(redact.Netdev))},
		host.FileRule{Path: netdev + "/bonding_slave/{mii_status,state}", Content: redact.Keep},
	)
	for _, function := range []string{DeviceClass + "/*/device", netdev + "/device", pciDevices + "/*"} {
		declareFunction(function)
		declareFunction(function + "/physfn")
	}
	for _, adapter := range unsupportedAdapters {
		host.DeclareFiles(host.FileRule{Path: adapter.Class, Entries: redactUnsupportedDevice})
	}
}

// declareFunction has the files of a [Function]. They also apply to the devices above it, which are reached by "..".
func declareFunction(dir string) {
	host.DeclareFiles(
		host.FileRule{Path: dir, Link: redactBusName},
		host.FileRule{Path: dir + "/driver", Link: redact.Keep},
		host.FileRule{Path: dir + "/uevent", Excerpt: driverAndAddress, Content: redact.Keep},
		host.FileRule{Path: dir + "/{sfnum,current_link_speed,current_link_width,max_link_speed,max_link_width}", Content: redact.Keep},
		host.FileRule{Path: dir + "/infiniband", Entries: redact.Device},
		host.FileRule{Path: dir + "/net", Entries: redact.Netdev},
	)
}

// redactLowerLink keeps, of the entries in a netdev's directory, the links to the netdevs below it.
func redactLowerLink(names *redact.Names, entry string) string {
	lower, isLink := strings.CutPrefix(entry, "lower_")
	if !isLink {
		return ""
	}
	return "lower_" + redact.Netdev(names, lower)
}

// redactBusName keeps a PCI address. On other buses a device's name may be a GUID.
func redactBusName(names *redact.Names, name string) string {
	if redact.PCIAddress(names, name) != "" {
		return name
	}
	return names.StandIn("bus%d", name)
}

// redactUnsupportedDevice keeps the names that the drivers give.
var redactUnsupportedDevice = redact.Matching(`(cxi|bxi)\d+`)

// driverAndAddress returns the lines of a uevent file that [Function] uses. Others may hold a serial number.
func driverAndAddress(content []byte) []string {
	return slices.DeleteFunc(slices.Collect(text.Lines(content)), func(line string) bool {
		return !strings.HasPrefix(line, "DRIVER=") && !strings.HasPrefix(line, "PCI_SLOT_NAME=")
	})
}
