package hints

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// limitedDevices notes each device that, by its kind, gives less than its metrics suggest.
func limitedDevices(env *collect.Env, points []snapshot.Point) []family.Finding {
	inSwitchdevMode := map[string]bool{}
	for p := range snapshot.Named(points, semconv.PortInfo) {
		if p.Attribute(semconv.RepresentorKey) == "true" {
			inSwitchdevMode[p.Attribute(semconv.DeviceNameKey)] = true
		}
	}
	var notes []family.Finding
	for p := range snapshot.Named(points, semconv.DeviceInfo) {
		device := p.Attribute(semconv.DeviceNameKey)
		address := p.Attribute(semconv.PCIAddressKey)
		switch {
		case inSwitchdevMode[device] && !env.UnsafeReads && env.WantsFamily(semconv.FamilyMLX5):
			notes = append(notes, portFinding(family.Note, device,
				"in switchdev mode the device's own hardware counters, with its congestion and retransmits, are not read",
				"--unsafe-reads, where /sys is the host's own"))
		case address != "" && address == p.Attribute(semconv.ParentPCIAddressKey):
			notes = append(notes, portFinding(family.Note, device,
				"its ports are not read: it is a sub-device of "+p.Attribute(semconv.ParentNameKey)+", whose port counts for them", ""))
		case p.Attribute(semconv.DriverKey) == "efa":
			// See efa_query_port in drivers/infiniband/hw/efa/efa_verbs.c. EFA has no netdev that could be asked instead.
			notes = append(notes, portFinding(family.Note, device,
				"the driver calls its port active whatever the link does, and up to Linux 6.12 at least gives every port 100 Gb/s",
				"alert on "+semconv.PortTimeouts+" and on traffic, not on "+semconv.PortUp))
		}
	}
	return notes
}

// skippedNetdevs notes each virtual function whose ethtool statistics are not read.
func skippedNetdevs(env *collect.Env, points []snapshot.Point) []family.Finding {
	if env.UnsafeReads || !env.WantsFamily(semconv.FamilyEthtool) {
		return nil
	}
	hasEthernetNetdev := map[string]bool{}
	for p := range snapshot.Named(points, semconv.PortInfo) {
		if p.Attribute(semconv.InterfaceKey) != "" && p.Attribute(semconv.LinkLayerKey) != "InfiniBand" {
			hasEthernetNetdev[p.Attribute(semconv.DeviceNameKey)] = true
		}
	}
	var notes []family.Finding
	for p := range snapshot.Named(points, semconv.DeviceInfo) {
		device := p.Attribute(semconv.DeviceNameKey)
		if hasEthernetNetdev[device] && p.Attribute(semconv.VirtualKey) == "true" {
			notes = append(notes, family.Finding{
				Verdict: family.Note,
				Family:  string(semconv.FamilyEthtool),
				Device:  device,
				Message: "not read, as on a virtual function the call can block under load",
				Remedy:  "pauses and link errors are its parent's; for its own queues' drops, --unsafe-reads",
			})
		}
	}
	return notes
}
