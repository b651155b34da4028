package topology

import (
	"regexp"
	"strings"
	"sync"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Function is the bus device behind an RDMA device or a netdev. As a rule it is a PCI function.
type Function struct {
	host *host.Host
	// dir may hold ".." after a link, so it must never be cleaned.
	dir string
}

// DeviceFunction returns the function behind an RDMA device. A software device has none, and all answers about it are empty.
func DeviceFunction(h *host.Host, device string) Function {
	return Function{host: h, dir: deviceDir(device) + "/device"}
}

// NetdevFunction returns the function behind a netdev.
func NetdevFunction(h *host.Host, netdev string) Function {
	return Function{host: h, dir: netdevDir(netdev) + "/device"}
}

// PCIFunction returns the function at a PCI address. Unlike its RDMA device, it can be seen from every network namespace.
func PCIFunction(h *host.Host, address string) Function {
	return Function{host: h, dir: pciDevices + "/" + address}
}

func (f Function) at(name string) Function { return Function{host: f.host, dir: f.dir + "/" + name} }

// File returns one of the function's files.
func (f Function) File(name string) *host.File { return f.host.File(f.dir + "/" + name) }

// ID stays the same for as long as the function is plugged in, however often a driver makes its RDMA device or its
// netdev anew. It is 0 if that is not known.
func (f Function) ID() uint64 {
	// The dot makes it the ID of the link's target. The link itself is made anew with the device.
	id, err := f.host.Kernel().Identify(f.dir + "/.")
	if err != nil {
		return 0
	}
	return id
}

// Driver returns the name of the function's driver on its bus: mlx5_core, bnxt_en, efa and so on.
func (f Function) Driver() string { return f.linkOrEvent("/driver", "DRIVER=") }

var pciAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7]$`)
})

// PCIAddress is empty for a function on another bus.
func (f Function) PCIAddress() string {
	address := f.linkOrEvent("", "PCI_SLOT_NAME=")
	if !pciAddress().MatchString(address) {
		return ""
	}
	return address
}

// linkOrEvent returns the name of a link's target. Where there is no link, it takes the same fact from the file uevent
// (pci_uevent in drivers/pci/pci-driver.c): copies of sysfs often lose links, and a function that was reached by ".." has none.
func (f Function) linkOrEvent(link, prefix string) string {
	name, err := f.host.Kernel().LinkName(f.dir + link)
	if err == nil {
		return name
	}
	event, _ := f.host.Read(f.dir+"/uevent", nil)
	for line := range text.Lines(event) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return value
		}
	}
	return ""
}

// Devices returns the names of the function's RDMA devices.
func (f Function) Devices() []string {
	entries, _ := f.host.List(f.dir + "/infiniband")
	return host.Names(entries)
}

// HasNetdev reports whether the netdev belongs to this function, as opposed to another of the same adapter.
func (f Function) HasNetdev(netdev string) bool { return f.host.Exists(f.dir + "/net/" + netdev) }

// IsVirtualFunction reports whether this is an SR-IOV virtual function whose physical function the host has too.
func (f Function) IsVirtualFunction() bool { return f.host.Exists(f.dir + "/physfn") }

// Parent returns the physical function of which this one is a part, if it is an SR-IOV virtual function or a
// scalable function. A virtual function that was given to a virtual machine has no parent there.
func (f Function) Parent() (parent Function, virtual bool) {
	if f.IsVirtualFunction() {
		return f.at("physfn"), true
	}
	// A scalable function is an auxiliary device right below its PCI function (mlx5/core/sf/dev/dev.c).
	_, err := f.host.Text(f.dir + "/sfnum")
	if err == nil || f.Driver() == "mlx5_core.sf" {
		return f.at(".."), true
	}
	return Function{}, false
}
