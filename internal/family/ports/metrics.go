package ports

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	descriptor "github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/semconv"
)

// metrics has the entries of the catalogue that the sources report, so that they are looked up only once.
type metrics struct {
	io, packets, saturated, enabled, hardwareCounter, hardwareGauge *collect.Metric
	up, state, physicalState, speed, memberSpeed, portInfo          *collect.Metric
	deviceInfo, resources, interrupts, deviceCounter, deviceGauge   *collect.Metric
	pcieSpeed, pcieMaxSpeed, pcieWidth, pcieMaxWidth                *collect.Metric
	pathSpeed, pathMaxSpeed, pathWidth, pathMaxWidth                *collect.Metric
	ownerResources, ownerMemory, ownerCounter                       *collect.Metric

	// standard has the metric of each file in counters/, and mlx5 that of each of mlx5's hardware counters.
	standard, mlx5 map[string]*collect.Metric
}

func newMetrics() metrics {
	return metrics{
		io:              collect.Named(semconv.PortIO),
		packets:         collect.Named(semconv.PortPackets),
		saturated:       collect.Named(semconv.PortCounterSaturated),
		enabled:         collect.Named(semconv.PortCounterEnabled),
		hardwareCounter: collect.Named(semconv.PortHardwareCounter),
		hardwareGauge:   collect.Named(semconv.PortHardwareGauge),

		up:            collect.Named(semconv.PortUp),
		state:         collect.Named(semconv.PortState),
		physicalState: collect.Named(semconv.PortPhysicalState),
		speed:         collect.Named(semconv.PortSpeed),
		memberSpeed:   collect.Named(semconv.PortMemberSpeed),
		portInfo:      collect.Named(semconv.PortInfo),

		deviceInfo:    collect.Named(semconv.DeviceInfo),
		resources:     collect.Named(semconv.DeviceResourceCount),
		interrupts:    collect.Named(semconv.DeviceInterrupts),
		deviceCounter: collect.Named(semconv.DeviceHardwareCounter),
		deviceGauge:   collect.Named(semconv.DeviceHardwareGauge),

		pcieSpeed:    collect.Named(semconv.PCIeSpeed),
		pcieMaxSpeed: collect.Named(semconv.PCIeMaxSpeed),
		pcieWidth:    collect.Named(semconv.PCIeWidth),
		pcieMaxWidth: collect.Named(semconv.PCIeMaxWidth),
		pathSpeed:    collect.Named(semconv.PCIePathSpeed),
		pathMaxSpeed: collect.Named(semconv.PCIePathMaxSpeed),
		pathWidth:    collect.Named(semconv.PCIePathWidth),
		pathMaxWidth: collect.Named(semconv.PCIePathMaxWidth),

		ownerResources: collect.Named(semconv.OwnerResourceCount),
		ownerMemory:    collect.Named(semconv.OwnerMemoryUsage),
		ownerCounter:   collect.Named(semconv.OwnerHardwareCounter),

		standard: standardMetrics(),
		mlx5:     descriptor.CountersBelow(semconv.MLX5Prefix),
	}
}

// standardCounterFiles are the files of counters/ that have a metric of their own (drivers/infiniband/core/sysfs.c).
// The four files that count all traffic are not here, because they feed rdma.port.io and rdma.port.packets.
var standardCounterFiles = []string{
	"unicast_rcv_packets", "unicast_xmit_packets", "multicast_rcv_packets", "multicast_xmit_packets",
	"symbol_error", "link_error_recovery", "link_downed",
	"port_rcv_errors", "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_rcv_constraint_errors",
	"port_xmit_constraint_errors", "port_xmit_discards", "port_xmit_wait",
	"local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped",
	"port_rcv_discards", // Only some vendors' kernels have this one.
}

// standardMetrics returns the metric of each of those files. It is named after the file, in lower case and without "port_".
func standardMetrics() map[string]*collect.Metric {
	byFile := map[string]*collect.Metric{}
	for _, file := range standardCounterFiles {
		byFile[file] = collect.Named(semconv.PortPrefix + strings.ToLower(strings.TrimPrefix(file, "port_")))
	}
	return byFile
}
