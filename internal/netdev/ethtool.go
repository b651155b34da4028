// Package netdev declares the questions about an Ethernet netdev that go over netlink: those of ethtool
// (include/uapi/linux/ethtool_netlink.h) and of DCB (include/uapi/linux/dcbnl.h).
//
// The kernel holds its RTNL lock for each of them, and the driver asks its firmware meanwhile.
package netdev

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netlink"
)

// These describe the header, which is the first attribute of every request.
const (
	attrHeader      = 1
	attrHeaderName  = 2
	attrHeaderFlags = 3

	noFlags        = 0
	flagStatistics = 4
)

var ethtoolFamily = &netlink.Family{Name: "ethtool"}

var errUnsupported = fmt.Errorf("%w: the driver does not offer it", fault.ErrAbsent)

var harmlessErrors = []error{netlink.ErrMalformed, netlink.ErrNoFamily, errUnsupported}

// askEthtool sends a command about one netdev. arguments are its attributes beyond the header.
func askEthtool(c *netlink.Conn, command uint8, netdev string, flags uint32, arguments []byte, decode func([]byte) error) error {
	header := netlink.AppendText(nil, attrHeaderName, netdev)
	header = netlink.AppendUint32(header, attrHeaderFlags, flags)
	request := append(netlink.AppendNest(nil, attrHeader, header), arguments...)
	return absentIfUnsupported(ethtoolFamily.Ask(c, command, netlink.One, request, decode))
}

// absentIfUnsupported takes the error with which both a driver and an older kernel turn down what they do not know.
func absentIfUnsupported(err error) error {
	if errors.Is(err, syscall.EOPNOTSUPP) {
		return errUnsupported
	}
	return err
}
