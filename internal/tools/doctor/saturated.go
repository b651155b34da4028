package doctor

import (
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// trafficCounters have 32 bits on adapters without the extended counters.
var trafficCounters = []string{"port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"}

// saturated speaks for the counters that are stuck at their maximum. What helps depends on what filled them, and on the link.
func saturated(points []snapshot.Point) (findings []Finding) {
	for p := range named(points, semconv.PortCounterSaturated) {
		device, port, counter := p.Attribute(semconv.DeviceNameKey), p.Attribute(semconv.PortNumberKey), p.Attribute(semconv.CounterNameKey)
		finding := Finding{
			Verdict: Problem, Family: "port", Device: device,
			Message: fmt.Sprintf("port %s: %s is stuck at its maximum and no longer counts", port, counter),
		}
		// perfquery sends management datagrams to the port's LID, which an Ethernet port does not have.
		clearIt := fmt.Sprintf("clear it: perfquery -R -C %s -P %s", device, port)
		if linkLayer(points, device, port) == "Ethernet" {
			clearIt = "go by the netdev's wider statistics (rdma.port.phy.*): on Ethernet only a reset of the adapter clears it"
		}
		switch {
		case slices.Contains(trafficCounters, counter):
			finding.Remedy = "it has 32 bits on this adapter, which traffic fills in seconds or minutes, so clearing it does not help; " +
				"do not rely on this port's traffic until a firmware or driver gives the extended counters"
		case counter == "port_xmit_wait":
			finding.Verdict = Note
			finding.Remedy = "it counts no errors, and fills up on any busy port; to see congestion again, " + clearIt
		default:
			finding.Remedy = "look into its cause, then " + clearIt
		}
		findings = append(findings, finding)
	}
	return findings
}

// linkLayer is empty if it is not known.
func linkLayer(points []snapshot.Point, device, port string) string {
	for p := range named(points, semconv.PortInfo) {
		if p.Attribute(semconv.DeviceNameKey) == device && p.Attribute(semconv.PortNumberKey) == port {
			return p.Attribute(semconv.LinkLayerKey)
		}
	}
	return ""
}
