package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/semconv"
)

// metrics has the entries of the catalogue that the sources report, so that they are looked up only once.
type metrics struct {
	// These come from a port's counters.
	io, packets, saturated, enabled, hardwareCounter, hardwareGauge *collect.Metric
	// These come from samples of its traffic.
	peak, utilization *collect.Metric
	// These describe a port's link.
	up, state, physicalState, speed, memberSpeed, portInfo *collect.Metric
	// These describe its addresses and its netdevs.
	address, addressCount, mtu, memberUp, carrierLosses, neighbor, fecBlocks, linkDown, qos *collect.Metric
	// These belong to a device as a whole.
	deviceInfo, resources, interrupts, deviceCounter, deviceGauge *collect.Metric
	// These describe its health and its place.
	temperature, temperatureLimit, reporterUp, reporterErrors, reporterRecoveries, uverbsUp, gpu *collect.Metric
	// These say what goes wrong on PCIe.
	pcieErrors, pathErrors, pathDegraded *collect.Metric
	// These describe a card's own PCIe link.
	pcieSpeed, pcieMaxSpeed, pcieWidth, pcieMaxWidth *collect.Metric
	// These describe the slowest PCIe link between a card and the root.
	pathSpeed, pathMaxSpeed, pathWidth, pathMaxWidth *collect.Metric
	// These have a series for each owner.
	ownerResources, ownerMemory, ownerCounter, ownerQueuePairs *collect.Metric

	// standardByFile has the metric of each file in counters/ that has its own.
	standardByFile map[string]*collect.Metric
	// mlx5ByCounter has the metric of each of mlx5's hardware counters.
	mlx5ByCounter map[string]*collect.Metric
}

func newMetrics() metrics {
	return metrics{
		io:              collect.Named(semconv.PortIO),
		packets:         collect.Named(semconv.PortPackets),
		saturated:       collect.Named(semconv.PortCounterSaturated),
		enabled:         collect.Named(semconv.PortCounterEnabled),
		hardwareCounter: collect.Named(semconv.PortHardwareCounter),
		hardwareGauge:   collect.Named(semconv.PortHardwareGauge),

		peak:        collect.Named(semconv.PortIOPeak),
		utilization: collect.Named(semconv.PortUtilization),

		up:            collect.Named(semconv.PortUp),
		state:         collect.Named(semconv.PortState),
		physicalState: collect.Named(semconv.PortPhysicalState),
		speed:         collect.Named(semconv.PortSpeed),
		memberSpeed:   collect.Named(semconv.PortMemberSpeed),
		portInfo:      collect.Named(semconv.PortInfo),

		address:       collect.Named(semconv.PortAddressInfo),
		addressCount:  collect.Named(semconv.PortAddressCount),
		mtu:           collect.Named(semconv.PortMTU),
		memberUp:      collect.Named(semconv.PortMemberUp),
		carrierLosses: collect.Named(semconv.PortCarrierLosses),
		neighbor:      collect.Named(semconv.PortNeighborInfo),
		fecBlocks:     collect.Named(semconv.PortFECBlocks),
		linkDown:      collect.Named(semconv.PortLinkDownInfo),
		qos:           collect.Named(semconv.PortQoSInfo),

		deviceInfo:    collect.Named(semconv.DeviceInfo),
		resources:     collect.Named(semconv.DeviceResourceCount),
		interrupts:    collect.Named(semconv.DeviceInterrupts),
		deviceCounter: collect.Named(semconv.DeviceHardwareCounter),
		deviceGauge:   collect.Named(semconv.DeviceHardwareGauge),

		temperature:        collect.Named(semconv.DeviceTemperature),
		temperatureLimit:   collect.Named(semconv.DeviceTemperatureLimit),
		reporterUp:         collect.Named(semconv.ReporterUp),
		reporterErrors:     collect.Named(semconv.ReporterErrors),
		reporterRecoveries: collect.Named(semconv.ReporterRecoveries),
		uverbsUp:           collect.Named(semconv.DeviceUverbsUp),
		gpu:                collect.Named(semconv.DeviceGPUInfo),

		pcieErrors:   collect.Named(semconv.PCIeErrors),
		pathErrors:   collect.Named(semconv.PCIePathErrors),
		pathDegraded: collect.Named(semconv.PCIePathDegraded),

		pcieSpeed:    collect.Named(semconv.PCIeSpeed),
		pcieMaxSpeed: collect.Named(semconv.PCIeMaxSpeed),
		pcieWidth:    collect.Named(semconv.PCIeWidth),
		pcieMaxWidth: collect.Named(semconv.PCIeMaxWidth),
		pathSpeed:    collect.Named(semconv.PCIePathSpeed),
		pathMaxSpeed: collect.Named(semconv.PCIePathMaxSpeed),
		pathWidth:    collect.Named(semconv.PCIePathWidth),
		pathMaxWidth: collect.Named(semconv.PCIePathMaxWidth),

		ownerResources:  collect.Named(semconv.OwnerResourceCount),
		ownerMemory:     collect.Named(semconv.OwnerMemoryUsage),
		ownerCounter:    collect.Named(semconv.OwnerHardwareCounter),
		ownerQueuePairs: collect.Named(semconv.OwnerQueuePairs),

		standardByFile: standardMetrics(),
		mlx5ByCounter:  family.CountersBelow(semconv.MLX5Prefix),
	}
}
