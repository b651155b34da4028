package netdev

import (
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// QoS has the settings of data center bridging that decide whether RoCE is lossless.
type QoS struct {
	// PFC has a bit for each priority that has flow control. It is nil if the driver does not say.
	PFC *uint8 `json:"pfc,omitempty"`
	// MapsDSCP says that some DSCP value is mapped to a priority.
	MapsDSCP bool `json:"maps_dscp,omitempty"`
}

// QoSSettings asks for the IEEE settings of the netdev with a name. The kernel has no way to ask for a part of them,
// and mlx5 sends about 30 firmware commands for the whole.
var QoSSettings = host.Declare(host.Declaration[string, QoS]{
	Live:           netlink.Over(netlink.Route, askQoS),
	Section:        "dcb",
	Key:            host.NameKey[string],
	RedactKey:      redact.Netdev,
	RedactAnswer:   func(_ *redact.Names, _ string, q QoS) QoS { return QoS{PFC: q.PFC, MapsDSCP: q.MapsDSCP} },
	HarmlessErrors: harmlessErrors,
})

const (
	messageGetDCB  = 78 // RTM_GETDCB
	commandIEEEGet = 21
	// dcbHeaderSize is that of struct dcbmsg: an address family, a command and padding.
	dcbHeaderSize = 4

	attrDCBName  = 1
	attrDCBIEEE  = 13
	attrIEEEPFC  = 2
	attrIEEEApps = 3
	attrIEEEApp  = 1

	// pfcEnabledOffset is that of pfc_en in struct ieee_pfc.
	pfcEnabledOffset = 1
	// selectorDSCP is the first byte of a struct dcb_app that maps a DSCP value.
	selectorDSCP = 5
)

func askQoS(c *netlink.Conn, netdev string, _ QoS) (qos QoS, err error) {
	request := netlink.AppendText([]byte{0, commandIEEEGet, 0, 0}, attrDCBName, netdev)
	err = c.Ask(messageGetDCB, netlink.One, request, func(reply []byte) (err error) {
		qos, err = decodeQoS(reply)
		return err
	})
	return qos, absentIfUnsupported(err)
}

// decodeQoS decodes what dcbnl_ieee_fill in net/dcb/dcbnl.c writes. That leaves out what the driver fails to give.
func decodeQoS(reply []byte) (QoS, error) {
	if len(reply) < dcbHeaderSize {
		return QoS{}, netlink.ErrMalformed
	}
	var qos QoS
	var bad bool
	for nest := netlink.Parse(reply[dcbHeaderSize:], &bad); nest.Find(attrDCBIEEE); {
		for a := nest.Nested(); a.Next(); {
			switch {
			case a.Kind == attrIEEEPFC && len(a.Value) <= pfcEnabledOffset:
				bad = true
			case a.Kind == attrIEEEPFC:
				qos.PFC = new(a.Value[pfcEnabledOffset])
			case a.Kind == attrIEEEApps:
				qos.MapsDSCP = hasDSCPEntry(a.Nested())
			}
		}
	}
	if bad {
		return QoS{}, netlink.ErrMalformed
	}
	return qos, nil
}

func hasDSCPEntry(apps netlink.Attributes) bool {
	for apps.Find(attrIEEEApp) {
		if len(apps.Value) > 0 && apps.Value[0] == selectorDSCP {
			return true
		}
	}
	return false
}
