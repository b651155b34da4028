// Package redact has the words with which a reader declares what may stay in a redacted recording: filters that keep
// harmless text, and stand-ins for names and addresses. Package recording applies them.
package redact

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
)

// Names gives out the stand-ins of one recording. The same name always gets the same stand-in, so that what belonged
// together still does. Stand-ins are numbered in the order of their first use, so the name cannot be worked out from one.
//
// The zero value is ready to use. It is not safe for concurrent use.
type Names struct {
	numbers map[string]map[string]int // by class, then by name
}

// StandIn fills format, such as "session%d", with the number of name among all names given with that format.
// An empty name stays empty.
func (n *Names) StandIn(format, name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf(format, n.number(format, name))
}

func (n *Names) number(class, name string) int {
	if n.numbers == nil {
		n.numbers = map[string]map[string]int{}
	}
	if n.numbers[class] == nil {
		n.numbers[class] = map[string]int{}
	}
	numbers := n.numbers[class]
	if numbers[name] == 0 {
		numbers[name] = len(numbers) + 1
	}
	return numbers[name]
}

// Address returns a stand-in of the same family, from the ranges set aside for benchmarks and for documentation.
// The unspecified address stays, because it identifies nothing and readers treat it specially.
func (n *Names) Address(address netip.Addr) netip.Addr {
	plain := address.Unmap()
	if plain.IsUnspecified() {
		return address
	}
	standIn := netip.MustParseAddr("2001:db8::").As16()
	if plain.Is4() {
		standIn = netip.MustParseAddr("::ffff:198.18.0.0").As16()
	}
	number := uint32(n.number("address", plain.WithZone("").String()))
	lastWord := standIn[12:]
	binary.BigEndian.PutUint32(lastWord, binary.BigEndian.Uint32(lastWord)+number)
	if address.Is4() {
		return netip.AddrFrom16(standIn).Unmap()
	}
	return netip.AddrFrom16(standIn)
}

var driversDeviceName = Matching(`(mlx[45]_|mlx5_bond_|bnxt_re|efa_|irdma|i40iw|erdma_|hns_|mana_|ionic_|hfi1_|qib|qedr|cxgb4_|rxe|siw)\d{1,3}`)

// Device is the Filter for the name of an RDMA device. It keeps the names that drivers give, which say nothing about a site.
func Device(names *Names, name string) string {
	if driversDeviceName(names, name) != "" {
		return name
	}
	return names.StandIn("device%d", name)
}

// Netdev is the Filter for the name of a netdev.
func Netdev(names *Names, name string) string { return names.StandIn("net%d", name) }

// GUID is the Filter for a GUID in the spelling of sysfs.
func GUID(names *Names, guid string) string { return names.StandIn("0200:0000:0000:%04x", guid) }

// PodUID is the Filter for the UID of a pod.
func PodUID(names *Names, uid string) string {
	return names.StandIn("00000000-0000-0000-0000-%012x", uid)
}

// ContainerID is the Filter for the ID of a container.
func ContainerID(names *Names, id string) string { return names.StandIn("%064x", id) }

// Host is the Filter for a host's name or its address, which may be in brackets.
func Host(names *Names, name string) string {
	unbracketed := strings.Trim(name, "[]")
	address, err := netip.ParseAddr(unbracketed)
	if err != nil {
		return names.StandIn("host%d.example", name)
	}
	return strings.Replace(name, unbracketed, names.Address(address).String(), 1)
}
