//go:build lab

package guest

import "testing"

// The two ends of the cable that [SoftRoCEPair] lays. Their addresses exist only inside the guest.
const (
	NearDevice   = "rxe1"
	NearAddress  = "198.51.100.1"
	NearAddress6 = "2001:db8:1::1"
	FarDevice    = "rxe2"
	FarAddress   = "198.51.100.2"
	FarAddress6  = "2001:db8:1::2"
	// SilentAddress is on that cable too. What is sent there leaves the near end, and nobody takes it.
	SilentAddress = "198.51.100.9"
)

// SoftRoCEPair adds two Soft-RoCE devices on the ends of a veth pair, until the test ends. Unlike rxe0 they have no
// traffic but the test's own, and what one sends the other receives.
func SoftRoCEPair(t testing.TB) {
	LoadModules(t, "veth", "rdma_ucm")
	Sh(t, "/bin/ip link add near type veth peer name far")
	Undo(t, "/bin/ip link delete near")
	for _, end := range []struct{ netdev, device, address, address6 string }{
		{"near", NearDevice, NearAddress, NearAddress6},
		{"far", FarDevice, FarAddress, FarAddress6},
	} {
		// Each end gets packets from an address of its own host, which IPv4 would drop.
		Sh(t, `echo 1 >/proc/sys/net/ipv4/conf/%[1]s/accept_local
			/bin/ip link set %[1]s up
			/bin/ip address add %[2]s/24 dev %[1]s
			/bin/ip address add %[3]s/64 dev %[1]s nodad`, end.netdev, end.address, end.address6)
		AddSoftRoCE(t, end.device, end.netdev)
	}
	Sh(t, "/bin/ip neighbor add %s lladdr 02:00:00:00:00:09 dev near", SilentAddress)
}
