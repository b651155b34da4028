// Package topology is the one place that decides what a device, a port or a netdev is: what is virtual, what is a
// sub-device of what, which port of an embedded switch is an uplink, which netdevs carry a port, and what limits a
// PCIe link. It asks the kernel, and concludes nothing from a name or a position. docs/topology.md says what follows
// from each answer.
//
// Nothing here reaches an adapter's firmware or takes the RTNL lock, unless its comment says so.
package topology

// DeviceClass is the directory that lists the RDMA devices.
const DeviceClass = "sys/class/infiniband"

func deviceDir(device string) string { return DeviceClass + "/" + device }
func netdevDir(netdev string) string { return "sys/class/net/" + netdev }
