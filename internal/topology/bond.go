package topology

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

// Carrier is the netdev that carries an Ethernet port's traffic.
type Carrier struct {
	Name string
	// Members are the netdevs that have a cable: those of a bond, or else the carrier itself.
	Members []string
}

// IsBond reports whether the carrier is a bond.
func (c Carrier) IsBond() bool { return len(c.Members) != 1 || c.Members[0] != c.Name }

// Equal reports whether both have the same name and members.
func (c Carrier) Equal(other Carrier) bool {
	return c.Name == other.Name && slices.Equal(c.Members, other.Members)
}

// FindCarrier takes the netdev that the kernel names for a port of the device. onlyPort says that the device has no other
// physical port.
//
// An adapter that bonds its ports in hardware replaces their RDMA devices by one. Its port names the bond with some
// drivers, but with mlx5 a member, and after a failover another (lag_event in hw/mlx5/main.c). So a member stands for
// its bond, unless the bond is only the kernel's and each member still has an RDMA port of its own.
func FindCarrier(h *host.Host, device, netdev string, onlyPort bool) (Carrier, error) {
	members, isBond, err := BondMembers(h, netdev)
	if isBond || err != nil {
		return Carrier{Name: netdev, Members: members}, err
	}
	alone := Carrier{Name: netdev, Members: []string{netdev}}
	if !onlyPort {
		return alone, nil
	}
	master, err := h.Kernel().LinkName(netdevDir(netdev) + "/master")
	if fault.IsAbsent(err) {
		return alone, nil
	}
	if err != nil {
		return alone, fault.Wrap("the master of "+netdev, err)
	}
	// The master need not be a bond: a bridge or a VRF is a master too.
	members, isBond, err = BondMembers(h, master)
	if !isBond || !sharesOneDevice(h, device, netdev, members) {
		return alone, err
	}
	return Carrier{Name: master, Members: members}, err
}

// sharesOneDevice reports whether all members have the netdev's driver, and no RDMA device but this one.
func sharesOneDevice(h *host.Host, device, netdev string, members []string) bool {
	driver := NetdevFunction(h, netdev).Driver()
	for _, member := range members {
		if member == netdev {
			continue
		}
		function := NetdevFunction(h, member)
		if function.Driver() != driver {
			return false
		}
		if slices.ContainsFunc(function.Devices(), func(other string) bool { return other != device }) {
			return false
		}
	}
	return slices.Contains(members, netdev)
}

// BondMembers returns a bond's members in name order. isBond is false for any other netdev.
// The files are made by drivers/net/bonding/bond_sysfs.c, and the lower_ links by net/core/dev.c.
func BondMembers(h *host.Host, netdev string) (members []string, isBond bool, err error) {
	dir := netdevDir(netdev)
	// Older kernels take the RTNL lock for this file, so it is read only from copies, where the links may be lost.
	if !h.IsLive() {
		list, err := h.Text(dir + "/bonding/slaves")
		if !fault.IsAbsent(err) {
			return slices.Sorted(strings.FieldsSeq(list)), err == nil, err
		}
	}
	if !h.Exists(dir + "/bonding") {
		return nil, false, nil
	}
	entries, err := h.List(dir)
	for _, entry := range entries {
		if member, ok := strings.CutPrefix(entry.Name, "lower_"); ok {
			members = append(members, member)
		}
	}
	return members, err == nil, err
}
