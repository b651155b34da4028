package rdma

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/otelrdma/otelrdma/internal/kernel"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Identity describes a device. No part is mandatory: what could not be read is empty.
type Identity struct {
	Driver     string // of the parent on the bus: mlx5_core, bnxt_en, efa, ...
	Firmware   string
	Board      string
	Model      string
	GUID       string
	PCIAddress string
	NUMANode   int // -1 if unknown

	Virtual          bool // an SR-IOV virtual function
	ParentName       string
	ParentPCIAddress string

	// Switchdev means that the ports after the first represent other functions, which have their own devices.
	Switchdev bool
}

var pciAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7]$`)
})

// Virtual reports whether the device is an SR-IOV virtual function.
func (d *Device) Virtual() bool { return d.host.Exists(d.dir + "/device/physfn") }

// Identity reads the device's description. As a rule, none of it comes from the firmware.
func (d *Device) Identity() Identity {
	file := func(name string) string {
		content, _ := d.host.Text(d.dir + "/" + name)
		return content
	}
	id := Identity{
		Firmware: file("fw_ver"), Board: file("board_id"), Model: file("hca_type"), GUID: file("node_guid"),
		PCIAddress: d.pciAddress("device"), NUMANode: -1, Virtual: d.Virtual(),
		Driver: d.linkOrEvent("device", "/driver", "DRIVER="),
	}
	if node, ok := text.Uint(file("device/numa_node")); ok && node < 1<<16 {
		id.NUMANode = int(node)
	}
	if id.Virtual {
		id.ParentPCIAddress = d.pciAddress("device/physfn")
		if parents, _ := d.host.List(d.dir + "/device/physfn/infiniband"); len(parents) > 0 {
			id.ParentName = parents[0].Name
		}
	}

	ports, _ := d.Ports()
	var names []string
	if len(ports) > 0 {
		names = d.Port(ports[0]).hardwareCounterNames(id.Driver == "" || len(ports) > 1)
	}
	// Soft-RoCE has no parent of its own; older kernels give it its netdev's.
	if driver := driverByCounters(names); id.Driver == "" || driver == "rdma_rxe" {
		id.Driver = driver
	}
	id.Switchdev = strings.HasPrefix(id.Driver, "mlx5") && len(ports) > 1 &&
		(slices.Contains(names, "vport_rx_write_requests") || d.host.Exists(d.dir+"/hw_counters"))
	return id
}

// linkOrEvent follows a link of a bus device. Copies of sysfs often lose links, but keep the same fact in uevent.
func (d *Device) linkOrEvent(dir, link, prefix string) string {
	if name, err := d.host.Kernel().LinkName(d.dir + "/" + dir + link); err == nil {
		return name
	}
	event, _ := d.host.Read(d.dir+"/"+dir+"/uevent", nil)
	for line := range text.Lines(event) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return value
		}
	}
	return ""
}

func (d *Device) pciAddress(dir string) string {
	if address := d.linkOrEvent(dir, "", "PCI_SLOT_NAME="); pciAddress().MatchString(address) {
		return address
	}
	return ""
}

// signatures name a hardware counter that only one driver has. mana shares some of mlx5's, so it comes first.
var signatures = []struct{ counter, driver string }{
	{"requester_timeout", "mana"},
	{"rx_write_requests", "mlx5_core"}, {"vport_rx_write_requests", "mlx5_core"}, {"out_of_buffer", "mlx5_core"},
	{"local_ack_timeout_err", "mlx5_core"}, {"np_cnp_sent", "mlx5_core"}, {"roce_adp_retrans", "mlx5_core"},
	{"sq_num_lle", "mlx4_core"},
	{"sent_pkts", "rdma_rxe"},
	{"active_qps", "bnxt_en"}, {"to_retransmits", "bnxt_en"},
	{"rdma_read_wrs", "efa"},
	{"ip4InOctets", "irdma"},
	{"tx_reqs_cnt", "erdma"},
	{"rx_rc_pkt", "hns3"},
	{"rx_rdma_ucast_bytes", "ionic"},
	{"RcResend", "hfi1"},
}

func driverByCounters(names []string) string {
	for _, signature := range signatures {
		if slices.Contains(names, signature.counter) {
			return signature.driver
		}
	}
	return ""
}

// PCIeLink is a PCI Express link as it was negotiated, and as the device could have it.
type PCIeLink struct {
	Speed, MaxSpeed uint64 // transfers a second on each lane; 0 if unknown
	Width, MaxWidth uint64 // lanes; 0 if unknown
}

// PCIeLink reads the link of the device's PCI function. A virtual function has none.
func (d *Device) PCIeLink() PCIeLink {
	read := func(name string, scale, limit float64) uint64 {
		content, _ := d.host.Text(d.dir + "/device/" + name)
		number, _, _ := strings.Cut(content, " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil && value > 0 && value <= limit {
			return uint64(value * scale)
		}
		return 0
	}
	const widest = 32 // an unknown width reads as 63 or 255
	return PCIeLink{
		Speed: read("current_link_speed", 1e9, 1e4), MaxSpeed: read("max_link_speed", 1e9, 1e4),
		Width: read("current_link_width", 1, widest), MaxWidth: read("max_link_width", 1, widest),
	}
}

func entryNames(entries []kernel.Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}
