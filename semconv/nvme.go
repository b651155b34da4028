package semconv

import "go.opentelemetry.io/otel/attribute"

// FamilyNVMe is the family of the host's side of NVMe over RDMA. A path is one controller of a subsystem.
const FamilyNVMe Family = "nvme"

// Metrics of NVMe over RDMA.
const (
	NVMePathUp         = "rdma.nvme.path.up"
	NVMePathNamespaces = "rdma.nvme.path.namespaces"
	NVMePathIO         = "rdma.nvme.path.io"
	NVMePathRequests   = "rdma.nvme.path.requests"
)

// Attributes of NVMe over RDMA.
const (
	NVMeSubsystemKey  attribute.Key = "rdma.nvme.subsystem"  // its NQN
	NVMeControllerKey attribute.Key = "rdma.nvme.controller" // such as nvme0
	NVMeANAStateKey   attribute.Key = "rdma.nvme.ana.state"  // optimized, non-optimized, inaccessible, persistent-loss, change
)

func nvmeMetrics() []Metric {
	paths := group(FamilyNVMe, keys{NVMeSubsystemKey, NVMeControllerKey, ServerAddressKey, DeviceNameKey, PortNumberKey}, []entry{
		{NVMePathUp, UpDown, "1", "state", "1 if the controller is connected to its target, else 0.", nil},
		{NVMePathNamespaces, UpDown, "{namespace}", "nvme*/ana_state", "Namespaces of a path that is up, by the access that the target grants on it, if the target says that.", keys{NVMeANAStateKey}},
		{NVMePathIO, Counter, "By", "nvme*/stat", "Data read and written on the path, for all of its namespaces.", byOperation},
		{NVMePathRequests, Counter, "{request}", "nvme*/stat", "Reads and writes that have ended, well or not. One that failed over counts on both paths.", byOperation},
	}...)
	return withEssential(paths, NVMePathUp, NVMePathIO)
}
