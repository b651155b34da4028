package topology

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/text"
)

// PortDir returns the directory of a device's port.
func PortDir(device string, port int) string {
	return deviceDir(device) + "/ports/" + strconv.Itoa(port)
}

// IsIWARP reports whether a device does RDMA over TCP (node_type_show in drivers/infiniband/core/sysfs.c).
func IsIWARP(h *host.Host, device string) bool {
	kind, _ := h.Text(deviceDir(device) + "/node_type")
	return strings.HasSuffix(kind, "RNIC")
}

// GIDs is what a port's table of GIDs says.
type GIDs struct {
	// GUID is the port's, in the spelling of node_guid. It is empty if the first entry does not have it.
	GUID string
	// Addresses has the IP addresses of a RoCE port, each once, and without the link-local ones that every port has.
	Addresses []netip.Addr
	// FirstAddressIndex is that of the entry with the first address. If there is none, it is that of the first free
	// entry, where the kernel would put one. FirstAddressContent is the text of that entry.
	FirstAddressIndex   int
	FirstAddressContent []byte
}

// The kernel fills the table from its start (find_gid in drivers/infiniband/core/cache.c), so it is read only until a
// run of free entries. maxAddresses bounds the series of a port that serves many containers.
const (
	maxFreeEntries = 16
	maxAddresses   = 16
	maxGIDs        = 1024
)

// ReadGIDs reads the files that show_port_gid in drivers/infiniband/core/sysfs.c prints. It reads only the first entry
// unless withAddresses is set.
func ReadGIDs(h *host.Host, portDir string, withAddresses bool) (GIDs, error) {
	table := GIDs{FirstAddressIndex: -1}
	free := 0 // the number of free entries in a row
	for index := range maxGIDs {
		if free == maxFreeEntries || len(table.Addresses) == maxAddresses {
			break
		}
		gid, content, err := readGID(h, portDir+"/gids/"+strconv.Itoa(index))
		if index > 0 && fault.IsAbsent(err) {
			break // The table ends here.
		}
		if err != nil {
			return GIDs{}, err
		}
		address := gid.Unmap()
		// On InfiniBand the first entry always has the GUID, after the subnet's prefix. On RoCE only a link-local one does.
		if index == 0 && (!withAddresses || gid.Is6() && !gid.Is4In6() && gid.IsLinkLocalUnicast()) {
			table.GUID = guidOf(gid)
		}
		if !withAddresses {
			break
		}

		isFree := guidOf(gid) == "" && (gid.IsUnspecified() || gid.IsLinkLocalUnicast())
		isLinkLocal := address.Is6() && address.IsLinkLocalUnicast()
		isAddress := !isFree && !isLinkLocal
		if isFree && table.FirstAddressIndex < 0 || isAddress && len(table.Addresses) == 0 {
			table.FirstAddressIndex = index
			table.FirstAddressContent = content
		}
		if isAddress && !slices.Contains(table.Addresses, address) {
			table.Addresses = append(table.Addresses, address)
		}
		if isFree {
			free++
		} else {
			free = 0
		}
	}
	table.FirstAddressIndex = max(table.FirstAddressIndex, 0)
	return table, nil
}

// readGID bypasses the host's back-off, because older kernels refuse to show a free entry.
func readGID(h *host.Host, path string) (gid netip.Addr, content []byte, err error) {
	content, err = h.Kernel().ReadFile(path, nil)
	if errors.Is(err, syscall.EINVAL) {
		return netip.IPv6Unspecified(), nil, nil
	}
	if err != nil {
		return gid, nil, fault.Wrap("/"+path, err)
	}
	content = text.Trim(content)
	gid, err = netip.ParseAddr(string(content))
	if err != nil || !gid.Is6() || gid.Zone() != "" {
		return gid, nil, fault.Malformed("/"+path, "a GID", string(content))
	}
	return gid, content, nil
}

// guidOf returns the lower half of a GID, or "" if that is zero.
func guidOf(gid netip.Addr) string {
	bytes := gid.As16()
	if [8]byte(bytes[8:]) == [8]byte{} {
		return ""
	}
	return fmt.Sprintf("%x:%x:%x:%x", bytes[8:10], bytes[10:12], bytes[12:14], bytes[14:16])
}

// redactGID keeps what kind of GID it is: a free entry, a link-local one with a GUID, or an IP address.
func redactGID(names *redact.Names, line string) string {
	gid, err := netip.ParseAddr(line)
	switch {
	case err != nil || !gid.Is6():
		return "unreadable"
	case gid.IsUnspecified() || gid == netip.MustParseAddr("fe80::"):
		return gid.StringExpanded()
	case !gid.Is4In6() && gid.IsLinkLocalUnicast():
		return "fe80:0000:0000:0000:" + redact.GUID(names, guidOf(gid))
	}
	return names.Address(gid).StringExpanded()
}
