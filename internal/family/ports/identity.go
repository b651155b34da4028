package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// This file says what it means for a counter when its device or netdev has been made anew.
//
// An adapter keeps its counters in firmware. Most of them live through a reload of the driver, the making of a bond,
// and even the removal and rescan of the PCI function, so a new device under an old name is only a new registration.

// occupant is the device that has a name. Series go by the name, so they pass from one occupant to the next.
type occupant struct {
	pciAddress string
	identity   series.Identity
}

// newOccupant is called while v still describes the listing before the one that has d.
func (v *view) newOccupant(d *rdma.Device) occupant {
	next := occupant{
		pciAddress: topology.DeviceFunction(v.kernelHost(), d.Name()).PCIAddress(),
		identity:   series.Identity{Registration: d.ID()},
	}
	previous, nameWasInUse := v.occupants[d.Name()]
	if !nameWasInUse {
		return next
	}
	next.identity.Scope = previous.identity.Scope

	// If the name has passed to another adapter, the difference between their counters is no count of anything.
	wasRenamed := d.ID() != previous.identity.Registration && v.queues[d.ID()] != nil
	if wasRenamed || next.pciAddress != previous.pciAddress {
		next.identity.Scope = d.ID()
	}
	return next
}

// identityOf returns what sets a hardware counter apart from the other counters of its device.
func (h *hardwareMap) identityOf(name string, rule series.Rule) series.Identity {
	registration := h.identity.Registration
	switch {
	case h.driver == rxe:
		// The counters are in the device's own memory (sw/rxe/rxe_hw_counters.c), and so begin at zero with it.
		return series.Identity{Object: registration}
	case h.driver == mlx5 && rule == series.Wraps:
		// These belong to a set that mlx5 allocates at each registration (hw/mlx5/counters.c).
		return series.Identity{Object: registration}
	case h.driver == mlx5 && matches(mlx5Congestion, name) && h.bonded:
		// While the adapter bonds its ports, mlx5 adds these up over all members (mlx5_lag_query_cong_counters in
		// mlx5/core/lag/lag.c). It registers the device anew whenever that begins or ends.
		return series.Identity{Scope: registration}
	}
	return series.Identity{}
}

// mlx5Congestion are the patterns of mlx5's congestion counters.
const mlx5Congestion = "np_* rp_*"

// netdevHasMaster reports whether a netdev of the device's function is a member of a bond, or of the like.
func (d *device) netdevHasMaster() bool {
	h := d.kernelHost()
	netdevs, _ := h.List("sys/class/infiniband/" + d.rdma.Name() + "/device/net") // Without the list, no bond is known.
	return slices.ContainsFunc(netdevs, func(netdev host.Entry) bool {
		_, err := h.Kernel().LinkName("sys/class/net/" + netdev.Name + "/master")
		return err == nil
	})
}

// netdevIdentity takes the netdev's ID, which changes when its driver makes it anew.
func (p *port) netdevIdentity(netdev string, id uint64) series.Identity {
	identity := series.Identity{Registration: id, Scope: p.identity.Scope}
	if topology.NetdevFunction(p.kernelHost(), netdev).ID() == 0 {
		identity.Object = id // No adapter keeps the counters of a software netdev.
	}
	return identity
}
