package doctor

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// deviceNotes say where a kind of device gives less than its metrics suggest.
func deviceNotes(env *collect.Env, points []snapshot.Point) (notes []Finding) {
	switchdev := map[string]bool{}
	for p := range named(points, semconv.PortInfo) {
		if p.Attribute(semconv.RepresentorKey) == "true" {
			switchdev[p.Attribute(semconv.DeviceNameKey)] = true
		}
	}
	for p := range named(points, semconv.DeviceInfo) {
		device, address := p.Attribute(semconv.DeviceNameKey), p.Attribute(semconv.PCIAddressKey)
		switch {
		case switchdev[device] && !env.UnsafeReads && env.WantsFamily(semconv.FamilyMLX5):
			notes = append(notes, Finding{
				Note, "port", device, "in switchdev mode the device's own hardware counters, with its congestion and retransmits, are not read",
				"--unsafe-reads, where /sys is the host's own",
			})
		case address != "" && address == p.Attribute(semconv.ParentPCIAddressKey):
			notes = append(notes, Finding{
				Note, "port", device, "its ports are not read: it is a sub-device of " + p.Attribute(semconv.ParentNameKey) + ", whose port counts for them", "",
			})
		case p.Attribute(semconv.DriverKey) == "efa":
			// See efa_query_port in hw/efa/efa_verbs.c. EFA has no netdev that could be asked in its place.
			notes = append(notes, Finding{
				Note, "port", device, "the driver calls its port active whatever the link does, and up to Linux 6.12 at least gives every port 100 Gb/s",
				"alert on " + semconv.PortTimeouts + " and on traffic, not on " + semconv.PortUp,
			})
		}
	}
	return notes
}
