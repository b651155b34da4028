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
	FirmwareKey        attribute.Key = "hw.firmware_version"
	ModelKey           attribute.Key = "hw.model"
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
	byDirection = keys{DirectionKey}
	byCounter   = keys{CounterNameKey}
	byOperation = keys{OperationKey}
	byCPU       = keys{CPUKey}
)
