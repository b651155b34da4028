package netdev

import (
	"bytes"
	"slices"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/transceiver"
)

// Module asks about the transceiver or cable of the netdev with a name. It needs Linux 5.13 and CAP_NET_ADMIN.
//
// The answer is the decoded module and not its memory, so that a recording has nothing of what is not reported, such
// as the date on which it was made.
var Module = host.Declare(host.Declaration[string, transceiver.Module]{
	Live:         netlink.Over(netlink.Generic, askModule),
	Section:      "module",
	Key:          host.NameKey[string],
	RedactKey:    redact.Netdev,
	RedactAnswer: redactModule,
	HarmlessErrors: slices.Concat(harmlessErrors,
		[]error{transceiver.ErrNoModule, transceiver.ErrUnknownStandard, transceiver.ErrNoAnswer}),
})

// redactModule replaces the vendor and the model too, since large sites have their own names written there.
func redactModule(names *redact.Names, _ string, m transceiver.Module) transceiver.Module {
	redacted := transceiver.Module{
		Vendor:        names.StandIn("vendor%d", m.Vendor),
		Model:         names.StandIn("model%d", m.Model),
		Serial:        names.StandIn("serial%d", m.Serial),
		Temperature:   m.Temperature,
		Voltage:       m.Voltage,
		ReceivePower:  m.ReceivePower,
		TransmitPower: m.TransmitPower,
		Bias:          m.Bias,
	}
	if m.Failure != "" {
		redacted.Failure = "a part of its memory could not be read"
	}
	return redacted
}

const (
	commandModuleMemoryGet = 31
	attrMemoryOffset       = 2
	attrMemoryLength       = 3
	attrMemoryPage         = 4
	attrMemoryAddress      = 6
	attrMemoryData         = 7
)

func askModule(c *netlink.Conn, netdev string, _ transceiver.Module) (transceiver.Module, error) {
	return transceiver.Read(func(wanted transceiver.Range) (data []byte, err error) {
		arguments := netlink.AppendUint32(nil, attrMemoryOffset, uint32(wanted.Offset))
		arguments = netlink.AppendUint32(arguments, attrMemoryLength, uint32(wanted.Length))
		arguments = netlink.Append(arguments, attrMemoryPage, wanted.Page)
		arguments = netlink.Append(arguments, attrMemoryAddress, wanted.Address)
		err = askEthtool(c, commandModuleMemoryGet, netdev, noFlags, arguments, func(reply []byte) (err error) {
			data, err = decodeModuleMemory(reply)
			return err
		})
		return data, err
	})
}

// decodeModuleMemory decodes what eeprom_fill_reply in net/ethtool/eeprom.c writes. It returns a copy, since the next
// reply takes the place of this one.
func decodeModuleMemory(reply []byte) ([]byte, error) {
	var bad bool
	a := netlink.Parse(reply, &bad)
	if !a.Find(attrMemoryData) {
		return nil, netlink.ErrMalformed
	}
	return bytes.Clone(a.Value), nil
}
