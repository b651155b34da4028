package recording

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// Redactor replaces GUIDs, addresses and names. It gives the same stand-in each time, so that what
// belonged together still does, and numbers them as it meets them, so that nothing can be worked back.
type Redactor struct {
	numbers     map[string]map[string]int
	stockDevice *regexp.Regexp
}

// NewRedactor returns a Redactor for the moments of one recording.
func NewRedactor() *Redactor {
	return &Redactor{
		numbers:     map[string]map[string]int{},
		stockDevice: regexp.MustCompile(`^(mlx[45]_|mlx5_bond_|bnxt_re|efa_|irdma|i40iw|erdma_|hns_|mana_|ionic_|hfi1_|qib|qedr|cxgb4_|rxe|siw)\d{1,3}$`),
	}
}

// rename gives format, filled with the name's number among those of the same format.
func (r *Redactor) rename(format, name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf(format, r.number(format, name))
}

func (r *Redactor) number(class, name string) int {
	if r.numbers[class] == nil {
		r.numbers[class] = map[string]int{}
	}
	if r.numbers[class][name] == 0 {
		r.numbers[class][name] = len(r.numbers[class]) + 1
	}
	return r.numbers[class][name]
}

// device keeps the names that drivers give, which say nothing about a site.
func (r *Redactor) device(name string) string {
	if r.stockDevice.MatchString(name) {
		return name
	}
	return r.rename("device%d", name)
}

func (r *Redactor) netdev(name string) string  { return r.rename("net%d", name) }
func (r *Redactor) session(name string) string { return r.rename("session%d", name) }
func (r *Redactor) guid(guid string) string    { return r.rename("0200:0000:0000:%04x", guid) }

// address gives one from the ranges set aside for benchmarks and documentation.
func (r *Redactor) address(a netip.Addr) netip.Addr {
	if a.Unmap().IsUnspecified() {
		return a
	}
	number := uint32(r.number("address", a.Unmap().WithZone("").String()))
	full := netip.MustParseAddr("2001:db8::").As16()
	if a.Unmap().Is4() {
		full = netip.MustParseAddr("::ffff:198.18.0.0").As16()
	}
	binary.BigEndian.PutUint32(full[12:], binary.BigEndian.Uint32(full[12:])+number)
	if a.Is4() {
		return netip.AddrFrom16(full).Unmap()
	}
	return netip.AddrFrom16(full)
}

// host replaces an address or a host's name.
func (r *Redactor) host(name string) string {
	bare := strings.Trim(name, "[]")
	if address, err := netip.ParseAddr(bare); err == nil {
		return strings.Replace(name, bare, r.address(address).String(), 1)
	}
	return r.rename("host%d.example", name)
}

// rtrsPath replaces both ends of "ip:A@gid:B".
func (r *Redactor) rtrsPath(name string) string {
	ends := strings.Split(name, "@")
	for i, end := range ends {
		if kind, address, _ := strings.Cut(end, ":"); kind == "ip" || kind == "gid" {
			ends[i] = kind + ":" + r.host(address)
		} else {
			ends[i] = r.host(end)
		}
	}
	return strings.Join(ends, "@")
}
