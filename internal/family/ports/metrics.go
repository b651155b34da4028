package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// metrics are looked up once.
type metrics struct {
	io, packets, saturated, enabled, hardwareCounter, hardwareGauge *collect.Metric
	up, state, physicalState, speed, memberSpeed, portInfo          *collect.Metric
	deviceInfo, resources, interrupts, deviceCounter, deviceGauge   *collect.Metric
	pcieSpeed, pcieMaxSpeed, pcieWidth, pcieMaxWidth                *collect.Metric
	pathSpeed, pathMaxSpeed, pathWidth, pathMaxWidth                *collect.Metric
	ownerResources, ownerMemory, ownerCounter                       *collect.Metric

	standard, mlx5 map[string]*collect.Metric
}

func newMetrics() metrics {
	named := collect.Named
	return metrics{
		io: named(semconv.PortIO), packets: named(semconv.PortPackets),
		saturated: named(semconv.PortCounterSaturated), enabled: named(semconv.PortCounterEnabled),
		hardwareCounter: named(semconv.PortHardwareCounter), hardwareGauge: named(semconv.PortHardwareGauge),
		up: named(semconv.PortUp), state: named(semconv.PortState), physicalState: named(semconv.PortPhysicalState),
		speed: named(semconv.PortSpeed), memberSpeed: named(semconv.PortMemberSpeed), portInfo: named(semconv.PortInfo),
		deviceInfo: named(semconv.DeviceInfo), resources: named(semconv.DeviceResourceCount), interrupts: named(semconv.DeviceInterrupts),
		deviceCounter: named(semconv.DeviceHardwareCounter), deviceGauge: named(semconv.DeviceHardwareGauge),
		pcieSpeed: named(semconv.PCIeSpeed), pcieMaxSpeed: named(semconv.PCIeMaxSpeed),
		pcieWidth: named(semconv.PCIeWidth), pcieMaxWidth: named(semconv.PCIeMaxWidth),
		pathSpeed: named(semconv.PCIePathSpeed), pathMaxSpeed: named(semconv.PCIePathMaxSpeed),
		pathWidth: named(semconv.PCIePathWidth), pathMaxWidth: named(semconv.PCIePathMaxWidth),
		ownerResources: named(semconv.OwnerResourceCount), ownerMemory: named(semconv.OwnerMemoryUsage),
		ownerCounter: named(semconv.OwnerHardwareCounter),
		standard:     collect.ByKernelName(semconv.PortPrefix, "counters/"),
		mlx5:         collect.ByKernelName(semconv.MLX5Prefix, "hw_counters/"),
	}
}
