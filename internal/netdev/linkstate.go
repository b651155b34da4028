package netdev

import (
	"strconv"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// LinkDownReason asks why the netdev with a name has no link. The answer is one of [linkDownReasons], the number of a
// reason that is not among them, or "" if the driver gives none.
var LinkDownReason = host.Declare(host.Declaration[string, string]{
	Live:           netlink.Over(netlink.Generic, askLinkDownReason),
	Section:        "link_down_reason",
	Key:            host.NameKey[string],
	RedactKey:      redact.Netdev,
	RedactAnswer:   func(_ *redact.Names, _, reason string) string { return reason },
	HarmlessErrors: harmlessErrors,
})

// NoCable is the reason of a port whose cage is empty.
const NoCable = "no_cable"

// linkDownReasons names the values of enum ethtool_link_ext_state in include/uapi/linux/ethtool.h.
var linkDownReasons = []string{
	"autonegotiation", "link_training", "logical_mismatch", "signal_integrity", NoCable, "cable_issue",
	"eeprom_issue", "calibration", "power_budget", "overheat", "module",
}

const (
	commandLinkStateGet = 6
	attrExtendedState   = 5
)

func askLinkDownReason(c *netlink.Conn, netdev, _ string) (reason string, err error) {
	err = askEthtool(c, commandLinkStateGet, netdev, noFlags, nil, func(reply []byte) (err error) {
		reason, err = decodeLinkDownReason(reply)
		return err
	})
	return reason, err
}

// decodeLinkDownReason decodes what linkstate_fill_reply in net/ethtool/linkstate.c writes.
func decodeLinkDownReason(reply []byte) (string, error) {
	var bad bool
	a := netlink.Parse(reply, &bad)
	if !a.Find(attrExtendedState) {
		return "", netlink.MalformedIf(bad)
	}
	number := a.Number()
	switch {
	case bad:
		return "", netlink.ErrMalformed
	case number < uint64(len(linkDownReasons)):
		return linkDownReasons[number], nil
	}
	return strconv.FormatUint(number, 10), nil
}
