// Package devlink asks for a device's health reporters (include/uapi/linux/devlink.h). The kernel's side is
// net/devlink/health.c. The question needs no privilege, and sends no firmware command.
package devlink

import (
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Reporter is a part of a driver that watches for one kind of error.
type Reporter struct {
	Name string `json:"name"`
	// Port is the index of the devlink port that it watches, or -1 if it watches the whole device.
	Port       int    `json:"port"`
	Healthy    bool   `json:"healthy"`
	Errors     uint64 `json:"errors"`
	Recoveries uint64 `json:"recoveries"`
}

// Reporters asks for those of the PCI function with an address. It blocks while the device is being recovered and,
// on Linux 6.1, while any other is.
var Reporters = host.Declare(host.Declaration[string, []Reporter]{
	Live:      netlink.Over(netlink.Generic, askReporters),
	Section:   "devlink_health",
	Key:       host.NameKey[string],
	RedactKey: redact.PCIAddress,
	RedactAnswer: func(_ *redact.Names, _ string, reporters []Reporter) []Reporter {
		return redact.Each(reporters, func(r Reporter) Reporter {
			return Reporter{Name: r.Name, Port: r.Port, Healthy: r.Healthy, Errors: r.Errors, Recoveries: r.Recoveries}
		})
	},
	HarmlessErrors: []error{netlink.ErrMalformed, netlink.ErrNoFamily},
})

var family = &netlink.Family{Name: "devlink"}

const (
	commandReporterGet = 52

	attrBus        = 1
	attrDevice     = 2
	attrPortIndex  = 3
	attrReporter   = 114
	attrName       = 115
	attrState      = 116
	attrErrors     = 117
	attrRecoveries = 118

	stateHealthy = 0
)

func askReporters(c *netlink.Conn, address string, last []Reporter) ([]Reporter, error) {
	var buffer [64]byte
	request := netlink.AppendText(buffer[:0], attrBus, "pci")
	request = netlink.AppendText(request, attrDevice, address)
	reporters := last[:0]
	err := family.Ask(c, commandReporterGet, netlink.Dump, request, func(reply []byte) (err error) {
		reporters, err = appendReporter(reporters, reply, address)
		return err
	})
	return reporters, err
}

// appendReporter decodes what devlink_nl_health_reporter_fill writes. Older kernels list the reporters of all devices,
// whichever was asked for, so it passes over the others'.
func appendReporter(reporters []Reporter, reply []byte, address string) ([]Reporter, error) {
	reporter := Reporter{Port: -1}
	var name []byte
	var bad, isOurs, hasState bool
	for a := netlink.Parse(reply, &bad); a.Next(); {
		switch a.Kind {
		case attrDevice:
			isOurs = string(a.Text()) == address
		case attrPortIndex:
			reporter.Port = int(uint32(a.Number()))
		case attrReporter:
			name, hasState = decodeReporter(a.Nested(), &reporter)
		}
	}
	if bad || isOurs && (len(name) == 0 || !hasState) {
		return reporters, netlink.ErrMalformed
	}
	if !isOurs {
		return reporters, nil
	}
	// Beyond its length, the slice still has the last answer. That usually has the same name in this place, and to reuse
	// the string saves an allocation.
	if last := reporters[len(reporters):cap(reporters)]; len(last) > 0 {
		reporter.Name = last[0].Name
	}
	if reporter.Name != string(name) {
		reporter.Name = string(name)
	}
	return append(reporters, reporter), nil
}

func decodeReporter(a netlink.Attributes, reporter *Reporter) (name []byte, hasState bool) {
	for a.Next() {
		switch a.Kind {
		case attrName:
			name = a.Text()
		case attrState:
			reporter.Healthy = a.Number() == stateHealthy
			hasState = true
		case attrErrors:
			reporter.Errors = a.Number()
		case attrRecoveries:
			reporter.Recoveries = a.Number()
		}
	}
	return name, hasState
}
