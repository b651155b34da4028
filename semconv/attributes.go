package semconv

import "go.opentelemetry.io/otel/attribute"

// Attributes of devices and ports.
const (
	DeviceNameKey       attribute.Key = "rdma.device.name"
	PortNumberKey       attribute.Key = "rdma.port.number" // int
	CounterNameKey      attribute.Key = "rdma.counter.name"
	ResourceTypeKey     attribute.Key = "rdma.resource.type"
	DriverKey           attribute.Key = "rdma.device.driver"
	BoardKey            attribute.Key = "rdma.device.board_id"
	GUIDKey             attribute.Key = "rdma.device.guid"
	PCIAddressKey       attribute.Key = "rdma.device.pci_address"
	NUMANodeKey         attribute.Key = "rdma.device.numa_node" // int
	VirtualKey          attribute.Key = "rdma.device.virtual"   // bool
	ParentNameKey       attribute.Key = "rdma.device.parent.name"
	ParentPCIAddressKey attribute.Key = "rdma.device.parent.pci_address"
	LinkLayerKey        attribute.Key = "rdma.port.link_layer"
	LinkWidthKey        attribute.Key = "rdma.port.link_width"   // int, lanes
	RepresentorKey      attribute.Key = "rdma.port.representor"  // bool
	NamespaceKey        attribute.Key = "rdma.network_namespace" // int, the namespace's inode; set only where no pod is known
	PriorityKey         attribute.Key = "rdma.priority"          // int
	LaneKey             attribute.Key = "rdma.lane"              // int
	SeverityKey         attribute.Key = "rdma.pause.severity"    // warning, error
	ModuleEventKey      attribute.Key = "rdma.module.event"
	QPTypeKey           attribute.Key = "rdma.qp.type"
	SlurmJobKey         attribute.Key = "slurm.job.id"
	PBSJobKey           attribute.Key = "pbs.job.id"
	FlowNameKey         attribute.Key = "rdma.flow.name"
)

// Attributes that say where a port is, and how it is set up.
const (
	PortGUIDKey        attribute.Key = "rdma.port.guid"
	PortLIDKey         attribute.Key = "rdma.port.lid"    // int
	PortSMLIDKey       attribute.Key = "rdma.port.sm_lid" // int
	NodeDescriptionKey attribute.Key = "rdma.node.description"
	NeighborNameKey    attribute.Key = "rdma.neighbor.name"
	NeighborIDKey      attribute.Key = "rdma.neighbor.id"
	NeighborPortKey    attribute.Key = "rdma.neighbor.port"
	GPUPCIAddressKey   attribute.Key = "rdma.gpu.pci_address"
	GPUUUIDKey         attribute.Key = "rdma.gpu.uuid"
	GPUDistanceKey     attribute.Key = "rdma.gpu.distance"   // PIX, PXB, PHB, NODE, SYS
	PFCPrioritiesKey   attribute.Key = "rdma.pfc.priorities" // such as "3" or "3,4", or "none"
	TrustKey           attribute.Key = "rdma.qos.trust"      // dscp, pcp
	UverbsNameKey      attribute.Key = "rdma.uverbs.name"
)

// Attributes of faults, and of the checks.
const (
	SensorNameKey      attribute.Key = "rdma.sensor.name"
	ReporterNameKey    attribute.Key = "rdma.reporter.name"
	PCIeSeverityKey    attribute.Key = "rdma.pcie.severity"     // correctable, nonfatal, fatal
	PCIeLinkAddressKey attribute.Key = "rdma.pcie.link.address" // of the link's end that is nearer to the device
	PCIeLinkRateKey    attribute.Key = "rdma.pcie.link.rate"    // such as "8 GT/s x16"
	PCIeLinkMaxRateKey attribute.Key = "rdma.pcie.link.max_rate"
	FECResultKey       attribute.Key = "rdma.fec.result" // corrected, uncorrectable
	LinkDownReasonKey  attribute.Key = "rdma.link_down.reason"
	QPStateKey         attribute.Key = "rdma.qp.state"
	CheckNameKey       attribute.Key = "rdma.check.name"
	CheckStatusKey     attribute.Key = "rdma.check.status" // warning, failed
)

// Attributes of the protocols, and of the readers.
const (
	OperationKey          attribute.Key = "rdma.operation"
	CompletionStatusKey   attribute.Key = "rdma.completion.status" // success, flush, error
	RDSTransportKey       attribute.Key = "rdma.rds.transport"
	RDSStateKey           attribute.Key = "rdma.rds.connection.state"
	RDSTOSKey             attribute.Key = "rdma.rds.tos"   // int
	RDSQueueKey           attribute.Key = "rdma.rds.queue" // send, retransmit, receive
	SDPMessageTypeKey     attribute.Key = "rdma.sdp.message.type"
	RTRSRoleKey           attribute.Key = "rdma.rtrs.role" // client, server
	RTRSSessionKey        attribute.Key = "rdma.rtrs.session"
	RTRSPathKey           attribute.Key = "rdma.rtrs.path"
	RTRSPolicyKey         attribute.Key = "rdma.rtrs.multipath.policy"
	MigrationDirectionKey attribute.Key = "rdma.rtrs.migration.direction" // from, to
	ReconnectResultKey    attribute.Key = "rdma.rtrs.reconnect.result"    // success, failure
	ReaderNameKey         attribute.Key = "rdma.reader.name"
)

// Attributes of OpenTelemetry's own conventions.
const (
	DirectionKey       attribute.Key = "network.io.direction" // receive, transmit
	InterfaceKey       attribute.Key = "network.interface.name"
	LocalAddressKey    attribute.Key = "network.local.address"
	PeerAddressKey     attribute.Key = "network.peer.address"
	ConnectionStateKey attribute.Key = "network.connection.state"
	ServerAddressKey   attribute.Key = "server.address"
	CPUKey             attribute.Key = "cpu.logical_number" // int
	ErrorTypeKey       attribute.Key = "error.type"
	ProcessNameKey     attribute.Key = "process.executable.name"
	ContainerIDKey     attribute.Key = "container.id"
	PodUIDKey          attribute.Key = "k8s.pod.uid"
	PodNameKey         attribute.Key = "k8s.pod.name"
	PodNamespaceKey    attribute.Key = "k8s.namespace.name"
	ContainerNameKey   attribute.Key = "k8s.container.name"
	FirmwareKey        attribute.Key = "hw.firmware_version"
	ModelKey           attribute.Key = "hw.model"
	VendorKey          attribute.Key = "hw.vendor"
	SerialNumberKey    attribute.Key = "hw.serial_number"
	LimitTypeKey       attribute.Key = "hw.limit_type"
)

// The values of DirectionKey.
const (
	Receive  = "receive"
	Transmit = "transmit"
)

var (
	// A device that was moved into a pod has that pod's attributes.
	ofDevice    = keys{DeviceNameKey, PodUIDKey, NamespaceKey}
	ofPort      = keys{DeviceNameKey, PortNumberKey, PodUIDKey, NamespaceKey}
	ofNetdev    = keys{DeviceNameKey, PortNumberKey, InterfaceKey, PodUIDKey, NamespaceKey}
	byDirection = keys{DirectionKey}
	byCounter   = keys{CounterNameKey}
	byOperation = keys{OperationKey}
	byCPU       = keys{CPUKey}
)
