package topology

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/text"
)

// pciDevices has a link to each PCI function, whose target leads through all the bridges above that function.
const pciDevices = "sys/bus/pci/devices"

// ancestryQuestion asks for the way from a host bridge down to the function at a PCI address, with both of those.
var ancestryQuestion = host.Declare(host.Declaration[string, []string]{
	Live: func(live *host.Live, address string, _ []string) ([]string, error) {
		target, err := live.LinkTarget(pciDevices + "/" + address)
		return parseAncestry(target), err
	},
	Tree: func(tree host.Tree, address string) ([]string, error) {
		target, err := tree.LinkTarget(pciDevices + "/" + address)
		return parseAncestry(target), err
	},
	Section:   "pci_ancestry",
	Key:       host.NameKey[string],
	RedactKey: redact.PCIAddress,
	RedactAnswer: func(_ *redact.Names, _ string, ancestry []string) []string {
		return parseAncestry(strings.Join(ancestry, "/"))
	},
})

func init() {
	host.DeclareFiles(host.FileRule{Path: pciDevices + "/*/numa_node", Content: redact.Keep})
}

// hostBridgeName has a domain and a bus (pci_register_host_bridge in drivers/pci/probe.c). The domains of Intel's
// Volume Management Device (VMD) have five digits.
var hostBridgeName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^pci[[:xdigit:]]{4,8}:[[:xdigit:]]{2}$`)
})

func isHostBridge(name string) bool { return hostBridgeName().MatchString(name) }

// parseAncestry returns the host bridges and the PCI addresses in a path of sysfs. The other elements say nothing
// about distance, and under Hyper-V one of them is a GUID.
func parseAncestry(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool {
		return !isHostBridge(name) && !pciAddress().MatchString(name)
	})
}

// Position is where a PCI function is in the host. The zero value is an unknown one.
type Position struct {
	// hostBridge is the one that belongs to a CPU. A VMD is a function below that, with a host bridge of its own.
	hostBridge string
	// route begins on the nearest root bus and ends with the function. Behind a switch it has a root port, the
	// switch's upstream port, one of its downstream ports, and the function.
	route []string
	// numaNode is -1 if the firmware does not say.
	numaNode int
}

// Locate returns the position of the function at a PCI address. The error is one of absence for a function that has
// gone, and in a copy of sysfs that has lost its links.
func Locate(h *host.Host, address string) (Position, error) {
	dir := pciDevices + "/" + address
	ancestry, err := ancestryQuestion.Ask(h, address)
	if err != nil {
		return Position{}, fault.Wrap("/"+dir, err)
	}
	if len(ancestry) == 0 || !isHostBridge(ancestry[0]) || ancestry[len(ancestry)-1] != address {
		return Position{}, fault.Malformed("/"+dir, "a link that leads from a host bridge to the function", strings.Join(ancestry, "/"))
	}

	position := Position{hostBridge: ancestry[0], numaNode: -1}
	for i, name := range ancestry {
		if isHostBridge(name) {
			position.route = ancestry[i+1:]
		}
	}
	content, _ := h.Text(dir + "/numa_node") // A kernel without NUMA has no such file.
	if node, ok := text.Uint(content); ok && node < 1<<16 {
		position.numaNode = int(node)
	}
	return position, nil
}

// Distance says what two PCI functions have in common. Of two known distances, the lesser is the nearer.
type Distance int

// The distances.
const (
	UnknownDistance Distance = iota
	SameSwitch               // Both are right below one switch.
	SharedSwitch             // They have a switch in common, but at least one is below a further switch.
	SameHostBridge
	SameNUMANode
	OtherNUMANode
)

// IsNear reports whether traffic between the two can stay within PCIe switches, and so need not pass through a CPU.
func (d Distance) IsNear() bool { return d == SameSwitch || d == SharedSwitch }

// DistanceTo compares two positions.
func (p Position) DistanceTo(other Position) Distance {
	const (
		stepsToSwitch   = 2 // a root port and an upstream port
		stepsFromSwitch = 2 // a downstream port and the function
	)
	common := 0
	for common < min(len(p.route), len(other.route)) && p.route[common] == other.route[common] {
		common++
	}
	longest := max(len(p.route), len(other.route))

	switch {
	case common >= stepsToSwitch && longest-common <= stepsFromSwitch:
		return SameSwitch
	case common >= stepsToSwitch:
		return SharedSwitch
	case !p.looksPhysical() || !other.looksPhysical():
		return UnknownDistance
	case p.hostBridge == other.hostBridge:
		return SameHostBridge
	case p.numaNode == other.numaNode:
		return SameNUMANode
	}
	return OtherNUMANode
}

// looksPhysical reports whether the host bridge and the NUMA node can be believed. A real card is below a root port.
// A hypervisor that hides the topology puts it right on a root bus, or gives it no NUMA node.
func (p Position) looksPhysical() bool { return len(p.route) > 1 && p.numaNode >= 0 }
