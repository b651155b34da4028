package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// This file says what it means for a counter when its device or netdev has been made anew. It does so by choosing
// which field of the counter's [series.Identity] changes:
//
//   - Registration, if the counter may have carried on. An adapter keeps its counters in firmware, and most of them live
//     through a reload of the driver, the making of a bond, and even the removal and rescan of the PCI function.
//   - Object, if the counter is known to have started again at zero.
//   - Scope, if it now counts something else, so that the step from its last value is no count of anything.

// registeredDevice is the device that has a certain name. Series go by the name, so they pass from one such device
// to the next.
type registeredDevice struct {
	pciAddress string
	identity   series.Identity
}

// identify compares a new or renamed device with the one that had its name before. It must be called while v still
// describes the last listing.
func (v *view) identify(d *rdma.Device) registeredDevice {
	current := registeredDevice{
		pciAddress: topology.DeviceFunction(v.kernelHost(), d.Name()).PCIAddress(),
		identity:   series.Identity{Registration: d.ID()},
	}
	previous, nameWasInUse := v.deviceByName[d.Name()]
	if !nameWasInUse {
		return current
	}

	// If the name has passed to another adapter, the difference between their counters is no count of anything.
	wasListedBefore := v.lanesByID[d.ID()] != nil
	hadAnotherName := wasListedBefore && d.ID() != previous.identity.Registration
	if hadAnotherName || current.pciAddress != previous.pciAddress {
		current.identity.Scope = d.ID()
	} else {
		current.identity.Scope = previous.identity.Scope
	}
	return current
}

// mlx5Congestion matches mlx5's congestion counters: those of the notification point and of the reaction point.
const mlx5Congestion = "np_* rp_*"

// identityOf returns the fields in which a hardware counter's identity differs from that of its device.
func (h *hardwareMap) identityOf(name string, rule series.Rule) series.Identity {
	registration := h.identity.Registration
	switch {
	case h.driver == rxe:
		// The counters are in the device's own memory (sw/rxe/rxe_hw_counters.c), and so begin at zero with it.
		return series.Identity{Object: registration}
	case h.driver == mlx5 && rule == series.Wraps:
		// mlx5's counters of 32 bits belong to a set that it allocates at each registration (hw/mlx5/counters.c).
		return series.Identity{Object: registration}
	case h.driver == mlx5 && h.bonded && matches(mlx5Congestion, name):
		// While the adapter bonds its ports, mlx5 adds these up over all members (mlx5_lag_query_cong_counters in
		// drivers/net/ethernet/mellanox/mlx5/core/lag/lag.c). It registers the device anew whenever that begins or ends.
		return series.Identity{Scope: registration}
	}
	return series.Identity{}
}

// netdevHasMaster reports whether a netdev of the device's function has a master, as a member of a bond has.
func (d *device) netdevHasMaster() bool {
	h := d.kernelHost()
	netdevs, _ := h.List(topology.DeviceClass + "/" + d.rdma.Name() + "/device/net") // Without the list, no bond is known.
	return slices.ContainsFunc(netdevs, func(netdev host.Entry) bool {
		_, err := h.Kernel().LinkName("sys/class/net/" + netdev.Name + "/master")
		return err == nil
	})
}

// netdevIdentity returns the identity of a netdev's statistics. id changes when the driver makes the netdev anew.
func (p *port) netdevIdentity(netdev string, id uint64) series.Identity {
	function := topology.NetdevFunction(p.kernelHost(), netdev).ID()
	// The scope changes if the name passes to another function's netdev, as when two members of a bond swap theirs.
	identity := series.Identity{Registration: id, Scope: p.identity.Scope + function}
	if function == 0 {
		// No adapter keeps the counters of a software netdev, so they begin at zero with it.
		identity.Object = id
	}
	return identity
}
