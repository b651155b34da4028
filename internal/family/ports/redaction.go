package ports

import (
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/topology"
)

// These rules say what a redacted recording may keep of the files that this package reads itself.
func init() {
	const device = topology.DeviceClass + "/*"
	host.DeclareFiles(
		host.FileRule{Path: device + "/device/{aer_dev_correctable,aer_dev_nonfatal,aer_dev_fatal}", Content: redact.Keep},
		host.FileRule{Path: device + "/device/{aer_rootport_total_err_cor,aer_rootport_total_err_nonfatal,aer_rootport_total_err_fatal}", Content: redact.Keep},
		host.FileRule{Path: device + "/device/hwmon", Entries: redact.Matching(`hwmon\d+`)},
		host.FileRule{Path: device + "/device/hwmon/*", Entries: redact.Matching(`temp\d+_(input|label|crit|max)`)},
		host.FileRule{Path: device + "/device/hwmon/*/*", Content: redact.Keep},
		// A LID is a small number that means something only inside its fabric.
		host.FileRule{Path: device + "/ports/*/{lid,sm_lid}", Content: redact.Keep},

		host.FileRule{Path: uverbsClass, Entries: redact.Matching(`uverbs\d+|abi_version`)},
		host.FileRule{Path: uverbsClass + "/*/ibdev", Content: redact.EachLine(redact.Device)},
		host.FileRule{Path: nodesDir, Entries: redact.Matching(`uverbs\d+`)},
		host.FileRule{Path: nodesDir + "/*"},
		host.FileRule{Path: kernelLogNode},

		host.FileRule{Path: "sys/class/net/*/{mtu,carrier_down_count}", Content: redact.Keep},
	)
}
