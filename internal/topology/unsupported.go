package topology

import "github.com/otelrdma/otelrdma/internal/host"

// UnsupportedAdapter is an adapter that does RDMA outside the kernel's RDMA subsystem, and so has none of its counters.
type UnsupportedAdapter struct {
	Product string
	Class   string // the directory that lists its devices
	Devices []string
}

var unsupportedAdapters = []UnsupportedAdapter{
	{Product: "HPE Slingshot", Class: "sys/class/cxi"},
	{Product: "Bull BXI", Class: "sys/class/bxi"},
}

// UnsupportedAdapters returns those that the host has.
func UnsupportedAdapters(h *host.Host) []UnsupportedAdapter {
	var found []UnsupportedAdapter
	for _, adapter := range unsupportedAdapters {
		entries, _ := h.List(adapter.Class)
		adapter.Devices = host.Names(entries)
		if len(adapter.Devices) > 0 {
			found = append(found, adapter)
		}
	}
	return found
}
