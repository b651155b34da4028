package nldev

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// ModuleOnDevice names a kernel module that may use the device with an index.
type ModuleOnDevice struct {
	Device uint32
	Module string
}

// Key names it in a recording.
func (m ModuleOnDevice) Key() string { return fmt.Sprintf("%d/%s", m.Device, m.Module) }

// Route is where some connections of the RDMA connection manager begin and end.
type Route struct {
	Port   uint32         `json:"port"` // of the device
	Source netip.Addr     `json:"source"`
	Target netip.AddrPort `json:"target"`
}

// Routes asks where a kernel module's connections on a device lead; see [Conn.Routes].
var Routes = host.Declare(host.Declaration[ModuleOnDevice, []Route]{
	Live:      overNetlink(func(c Conn, of ModuleOnDevice, _ []Route) ([]Route, error) { return c.Routes(of) }),
	Section:   "cm_routes",
	Key:       ModuleOnDevice.Key,
	RedactKey: redact.Keep,
	RedactAnswer: func(names *redact.Names, _ string, routes []Route) []Route {
		return redact.Each(routes, func(r Route) Route {
			return Route{Port: r.Port, Source: names.Address(r.Source), Target: netip.AddrPortFrom(names.Address(r.Target.Addr()), r.Target.Port())}
		})
	},
	HarmlessErrors: harmlessErrors,
})

// Routes returns each route once, however many of the module's connections take it. Those that are still being set up
// count too. The kernel answers from its own memory (fill_res_cm_id_entry in nldev.c), and needs no privilege.
func (c Conn) Routes(of ModuleOnDevice) ([]Route, error) {
	var routes []Route
	seen := map[Route]bool{}
	add := func(entry netlink.Attributes) {
		module, route := decodeCMID(entry)
		if module == of.Module && route.Source.IsValid() && route.Target.IsValid() && !seen[route] {
			seen[route] = true
			routes = append(routes, route)
		}
	}
	err := c.dumpObjects(time.Now().Add(dumpLimit), commandCMIDGet, attrCMIDs, add, argument{attrDeviceIndex, of.Device})
	if err != nil {
		return nil, err
	}
	return routes, nil
}

func decodeCMID(a netlink.Attributes) (module string, route Route) {
	for a.Next() {
		switch a.Kind {
		case attrPortIndex:
			route.Port = uint32(a.Number())
		case attrKernelName:
			module = string(a.Text())
		case attrSource:
			route.Source = decodeSocketAddress(a.Value).Addr()
		case attrDestination:
			route.Target = decodeSocketAddress(a.Value)
		}
	}
	return module, route
}

// decodeSocketAddress returns the zero value for anything but Linux's struct sockaddr_in or sockaddr_in6.
// Both begin with the family and the port.
func decodeSocketAddress(raw []byte) netip.AddrPort {
	const (
		familyIPv4, offsetIPv4 = 2, 4
		familyIPv6, offsetIPv6 = 10, 8
	)
	// The kernel sends all of a struct sockaddr_storage, which is longer than either.
	if len(raw) < offsetIPv6+16 {
		return netip.AddrPort{}
	}
	port := binary.BigEndian.Uint16(raw[2:])
	switch binary.NativeEndian.Uint16(raw) {
	case familyIPv4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[offsetIPv4:])), port)
	case familyIPv6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[offsetIPv6:])).Unmap(), port)
	}
	return netip.AddrPort{}
}
