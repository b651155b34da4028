package semconv

// DeviceGPUInfo names the GPUs that are nearest to an adapter.
const DeviceGPUInfo = "rdma.device.gpu.info"

// The values of GPUDistanceKey, from the nearest to the farthest. They are those of "nvidia-smi topo -m".
const (
	GPUDistancePIX  = "PIX"  // Both are right below one PCIe switch.
	GPUDistancePXB  = "PXB"  // They share a PCIe switch further up.
	GPUDistancePHB  = "PHB"  // They share a host bridge.
	GPUDistanceNode = "NODE" // They share a NUMA node.
	GPUDistanceSys  = "SYS"  // They are on different NUMA nodes.
)

func gpuMetrics() []Metric {
	return group(FamilyPort, ofDevice, entry{
		DeviceGPUInfo, UpDown, "1", "/sys/bus/pci/devices, /proc/driver/nvidia/gpus",
		"1 for each of the GPUs that are nearest to the adapter. Absent if that is not known, as in most virtual machines, " +
			"and for a virtual function that shares no PCIe switch with a GPU. Only NVIDIA's GPUs have a UUID.",
		keys{GPUPCIAddressKey, GPUUUIDKey, GPUDistanceKey},
	})
}
