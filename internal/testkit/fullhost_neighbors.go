package testkit

import "github.com/otelrdma/otelrdma/internal/neighbor"

// SetSwitch says what answers at the other end of the cable of an InfiniBand device's first port.
func (k *Kernel) SetSwitch(device string, node neighbor.Neighbor) {
	port := neighbor.Port{Device: device, Number: 1}
	Answers[*neighbor.Neighbor](k, "infiniband_neighbor").Set(port.Key(), Value(&node))
}

// SetLLDP says what has been heard on a netdev of a device's first port. A socket can be opened there.
func (k *Kernel) SetLLDP(device, netdev string, heard neighbor.Heard) {
	member := neighbor.Member{Port: neighbor.Port{Device: device, Number: 1}, Netdev: netdev}
	Answers[neighbor.Heard](k, "lldp_neighbors").Set(member.Key(), Value(heard))
	Answers[bool](k, "lldp_listen").Set(member.Key(), Value(true))
}

func (k *Kernel) addFullNeighbors() {
	k.SetSwitch("secret_ipoib", neighbor.Neighbor{Name: "MF0;secret-leaf:MQM8700/U1", ID: "0c42:a103:005e:c200", Port: "17"})
	k.SetLLDP("mlx5_0", "secret_eth", neighbor.Heard{Listening: true, Neighbors: []neighbor.Neighbor{
		{Name: "leaf1.secret.example", ID: "203.0.113.1", Port: "to secret host"},
		{ID: "secret chassis", Port: "2001:db8:5ec2::9"},
	}})
	// Nothing listens on this one yet, which leads to the question that opens a socket.
	k.SetLLDP("secret_lag", "secret_first", neighbor.Heard{})
}
