package nvme

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// These rules say what a redacted recording may keep. The kernel numbers the controllers and their block devices, but
// the names of subsystems and the addresses are a site's.
func init() {
	const controller = classDir + "/*"
	host.DeclareFiles(
		host.FileRule{Path: classDir, Entries: redact.Matching(`nvme\d+`)},
		host.FileRule{Path: controller, Entries: redact.Matching(`nvme\d+(c\d+)?n\d+`)},
		host.FileRule{Path: controller + "/{transport,state,cntrltype}", Content: redact.Keep},
		host.FileRule{Path: controller + "/subsysnqn", Content: redact.EachLine(redactNQN)},
		host.FileRule{Path: controller + "/address", Content: redact.EachLine(redactEndpoints)},
		host.FileRule{Path: controller + "/*/{stat,ana_state}", Content: redact.Keep},
	)
}

func redactNQN(names *redact.Names, nqn string) string {
	if nqn == discoveryNQN {
		return nqn
	}
	return names.StandIn("nqn.2000-01.example:subsystem%d", nqn)
}

// redactEndpoints keeps only the options that [parseEndpoints] uses.
func redactEndpoints(names *redact.Names, list string) string {
	var kept []string
	for option := range strings.SplitSeq(list, ",") {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "traddr", "host_traddr":
			kept = append(kept, name+"="+redact.Host(names, value))
		case "trsvcid":
			kept = append(kept, name+"="+redact.Number(names, value))
		}
	}
	return strings.Join(kept, ",")
}
