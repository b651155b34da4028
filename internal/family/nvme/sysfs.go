package nvme

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

// This file reads and parses a controller's files, which drivers/nvme/host/sysfs.c prints from memory.
// The directory hwmon beside them must never be read, since that sends a command to the target.

const (
	classDir = "sys/class/nvme"
	// discoveryNQN is the name that the NVMe standard gives to a discovery subsystem. One may have its own instead.
	discoveryNQN = "nqn.2014-08.org.nvmexpress.discovery"
	sectorSize   = 512
)

// endpoints is what a controller was told to connect.
type endpoints struct {
	// server is the target's address as it goes into a label.
	server string
	// target is not valid if the address is in a form that we do not know. source is valid only if the user has chosen one.
	target netip.AddrPort
	source netip.Addr
}

// parseEndpoints takes a list such as "traddr=192.0.2.1,trsvcid=4420" (nvmf_get_address in drivers/nvme/host/fabrics.c).
// The addresses in it are spelt as the user gave them.
func parseEndpoints(list string) (e endpoints, ok bool) {
	options := map[string]string{}
	for option := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	e.server = options["traddr"]
	target, targetErr := netip.ParseAddr(e.server)
	if targetErr == nil {
		e.server = target.String()
	}
	if source, err := netip.ParseAddr(options["host_traddr"]); err == nil && !source.IsUnspecified() {
		e.source = normalized(source)
	}
	port, portErr := strconv.ParseUint(options["trsvcid"], 10, 16)
	if targetErr == nil && portErr == nil {
		e.target = netip.AddrPortFrom(normalized(target), uint16(port))
	}
	return e, e.server != ""
}

// normalized returns an address as netlink's list of connections has it.
func normalized(address netip.Addr) netip.Addr { return address.WithZone("").Unmap() }

func readEndpoints(h *host.Host, dir string) (endpoints, error) {
	list, err := h.Text(dir + "/address")
	if err != nil {
		return endpoints{}, err
	}
	e, ok := parseEndpoints(list)
	if !ok {
		return endpoints{}, fault.Malformed("/"+dir+"/address", "traddr=ADDRESS", list)
	}
	return e, nil
}

// state is what a controller's state means for its path.
type state int

const (
	unknown state = iota
	up
	down
	// leaving is for a controller that is being removed. That is no fault: somebody has disconnected it, or it has
	// been down for all of its ctrl_loss_tmo already.
	leaving
)

func readState(h *host.Host, dir string) (state, error) {
	name, err := h.Text(dir + "/state")
	if err != nil {
		return unknown, err
	}
	switch name {
	case "live":
		return up, nil
	case "new", "resetting", "connecting", "dead":
		return down, nil
	case "deleting", "deleting (no IO)":
		return leaving, nil
	}
	return unknown, fault.Malformed("/"+dir+"/state", "a controller's state", name)
}

// readSubsystem returns the subsystem's name, and whether it only serves to discover others. It must not be called before
// the controller has first reached its target: the kernel then prints "(efault)" for the name.
func readSubsystem(h *host.Host, dir string) (nqn string, isDiscovery bool, err error) {
	nqn, err = h.Text(dir + "/subsysnqn")
	if err != nil {
		return "", false, err
	}
	if nqn == "" {
		return "", false, fault.Malformed("/"+dir+"/subsysnqn", "a subsystem's name", nqn)
	}
	kind, _ := h.Text(dir + "/cntrltype") // Older kernels lack it.
	return nqn, nqn == discoveryNQN || kind == "discovery", nil
}

// isBlockDevice reports whether an entry of a controller's directory is one of its namespaces. That is nvme0n1, or
// nvme0c0n1 with multipath (nvme_alloc_ns in drivers/nvme/host/core.c). The multipath device above all paths, which
// counts their I/O once more, is in the subsystem's directory and not here.
func isBlockDevice(entry host.Entry) bool { return strings.HasPrefix(entry.Name, "nvme") }

// traffic is what a block device has done.
type traffic struct{ reads, sectorsRead, writes, sectorsWritten uint64 }

// parseTraffic takes a block device's stat (Documentation/block/stat.rst).
func parseTraffic(line string) (t traffic, ok bool) {
	const fieldsOfEachOperation = 4 // requests, merges, sectors, time
	fields := strings.Fields(line)
	if len(fields) < 2*fieldsOfEachOperation {
		return traffic{}, false
	}
	for index, into := range [...]*uint64{0: &t.reads, 2: &t.sectorsRead, 4: &t.writes, 6: &t.sectorsWritten} {
		if into == nil {
			continue
		}
		*into, ok = text.Uint(fields[index])
		if !ok {
			return traffic{}, false
		}
	}
	return t, true
}

func readTraffic(h *host.Host, dir string, buffer []byte) (traffic, error) {
	content, err := h.Read(dir+"/stat", buffer)
	if err != nil {
		return traffic{}, err
	}
	t, ok := parseTraffic(string(text.Trim(content)))
	if !ok {
		return traffic{}, fault.Malformed("/"+dir+"/stat", "a block device's statistics", string(content))
	}
	return t, nil
}

// In these states of Asymmetric Namespace Access, a path carries no I/O for a namespace, and is not about to.
const (
	anaInaccessible   = "inaccessible"
	anaPersistentLoss = "persistent-loss"
)

// readANAState returns "" if the target does not report any (nvme_ana_state_names in drivers/nvme/host/multipath.c).
func readANAState(h *host.Host, dir string, buffer []byte) (string, error) {
	content, err := h.Read(dir+"/ana_state", buffer)
	if fault.IsAbsent(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	switch name := string(text.Trim(content)); name {
	case "optimized", "non-optimized", "change", anaInaccessible, anaPersistentLoss:
		return name, nil
	case "invalid state": // The namespace is new, and the target has not said yet.
		return "", nil
	default:
		return "", fault.Malformed("/"+dir+"/ana_state", "an ANA state", name)
	}
}
