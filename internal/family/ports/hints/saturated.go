package hints

import (
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// trafficCounters have only 32 bits on an adapter without the extended counters.
var trafficCounters = []string{"port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"}

// saturatedCounters reports each counter that is stuck at its maximum. The remedy depends on what the counter counts,
// and on the port's link layer.
func saturatedCounters(points []snapshot.Point) []family.Finding {
	var findings []family.Finding
	for p := range snapshot.Named(points, semconv.PortCounterSaturated) {
		device := p.Attribute(semconv.DeviceNameKey)
		port := p.Attribute(semconv.PortNumberKey)
		counter := p.Attribute(semconv.CounterNameKey)

		// perfquery sends management datagrams to the port's LID, which an Ethernet port does not have.
		howToClear := fmt.Sprintf("clear it: perfquery -R -C %s -P %s", device, port)
		if linkLayer(points, device, port) == "Ethernet" {
			howToClear = "go by the netdev's wider statistics (rdma.port.phy.*): on Ethernet only a reset of the adapter clears it"
		}
		message := fmt.Sprintf("port %s: %s is stuck at its maximum and no longer counts", port, counter)
		finding := portFinding(family.Problem, device, message, "look into its cause, then "+howToClear)
		switch {
		case slices.Contains(trafficCounters, counter):
			finding.Remedy = "it has 32 bits on this adapter, which traffic fills in seconds or minutes, so clearing it does not help; " +
				"do not rely on this port's traffic until a firmware or driver gives the extended counters"
		case counter == "port_xmit_wait":
			finding.Verdict = family.Note
			finding.Remedy = "it counts no errors, and fills up on any busy port; to see congestion again, " + howToClear
		}
		findings = append(findings, finding)
	}
	return findings
}
