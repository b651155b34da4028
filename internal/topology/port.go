package topology

// Role is what a port stands for.
type Role int

const (
	// Plain is any port of a device that is not an embedded switch.
	Plain Role = iota
	// Uplink is a physical port of an embedded switch.
	Uplink
	// Representor stands for another function, which has an RDMA device of its own.
	Representor
	// Unused is kept for the representor of a function that does not exist now.
	Unused
	// Unknown is a port of an embedded switch whose netdev could not be asked.
	Unknown
)

// IsPhysical reports whether such a port is known to be the device's own, and not to stand for another function.
func (r Role) IsPhysical() bool { return r == Plain || r == Uplink }

// Port is a port and its role.
type Port struct {
	Number int
	Role   Role
	// OwnsCounters is set if the port's counters/ are to be counted. On every port of an embedded switch they
	// repeat those of the device's own function (process_pma_cmd in hw/mlx5/mad.c), so only one port has it.
	OwnsCounters bool
}

// PlainPorts gives the ports of a device that is not an embedded switch.
func PlainPorts(numbers []int) []Port {
	ports := make([]Port, len(numbers))
	for i, number := range numbers {
		ports[i] = Port{Number: number, Role: Plain, OwnsCounters: true}
	}
	return ports
}
