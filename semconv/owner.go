package semconv

// Metrics that say which process, container or job holds a device's objects.
const (
	OwnerResourceCount   = "rdma.owner.resource.count"
	OwnerQueuePairs      = "rdma.owner.queue_pairs"
	OwnerMemoryUsage     = "rdma.owner.memory.usage"
	OwnerHardwareCounter = "rdma.owner.hw_counter"
)

func ownerMetrics() []Metric {
	const source = "netlink, /proc/<pid>/cgroup"
	ofOwner := keys{
		DeviceNameKey, PortNumberKey, ProcessNameKey, ContainerIDKey, ContainerNameKey,
		PodUIDKey, PodNameKey, PodNamespaceKey, SlurmJobKey, PBSJobKey, NamespaceKey,
	}
	return group(FamilyPort, ofOwner, []entry{
		{OwnerResourceCount, UpDown, "{resource}", source, "Queue pairs, completion queues and memory regions held. " +
			"Objects made through mlx5's DEVX, as UCX makes its queues, are not counted: the kernel does not track them. " +
			"The process's name is its comm, which has at most 15 bytes. Needs owners.", keys{ResourceTypeKey}},
		{OwnerQueuePairs, UpDown, "{resource}", source, "Queue pairs by their state: reset, init, rtr, rts, sqd, sqe, err, or unknown for any other. " +
			"One whose connection has failed is in err, and so for a moment is one that is being closed. A state that none is in has no point. " +
			"Those made through DEVX are not counted. Needs owners.", keys{QPStateKey}},
		{OwnerMemoryUsage, UpDown, "By", source, "Memory registered with the device, other than through DEVX. Needs owners.", nil},
		{OwnerHardwareCounter, Counter, "{count}", source, "A hardware counter of bound queue pairs; the port's counters include it. Needs owners.", keys{QPTypeKey, CounterNameKey}},
	}...)
}
