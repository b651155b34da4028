//go:build lab

package lab

import (
	"testing"

	"github.com/otelrdma/otelrdma/test/guest"
)

// Making and unmaking a bond replaces the RDMA devices, while the counters in firmware carry on. A bond's congestion
// counters are the sum of its members' (mlx5_lag_query_cong_counters in mlx5/core/lag/lag.c).
func TestBondingInventsNoCounts(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	first, second := card.Ports[0], card.Ports[1]
	first.Set("vport.received_ib_unicast.octets=20144 congestion.np_cnp_sent=1000 ieee.a_frame_check_sequence_errors=30")
	second.Set("vport.received_ib_unicast.octets=4000 congestion.np_cnp_sent=500 ieee.a_frame_check_sequence_errors=7")
	l := startLibrary(t, onlyMLX5)
	// A reading that has fallen is believed only once the next agrees, so each step takes two collections.
	want := func(step string, expectations ...string) {
		t.Helper()
		t.Log(step)
		l.points()
		l.points().Want(t, append(expectations, "port.phy.crc_errors eth0 -> 30", "port.phy.crc_errors eth1 -> 7")...)
	}
	apart := `
		port.io mlx5_0 receive -> 20144
		port.io mlx5_1 receive -> 4000
		mlx5.np_cnp_sent mlx5_0 -> 1000
		mlx5.np_cnp_sent mlx5_1 -> 500`
	want("before the bond", apart)

	bond := card.Bond("bond0", "active-backup")
	want("as a bond", "sum port.io receive -> 20144", "sum mlx5.np_cnp_sent -> 1500")
	bond.Remove()
	want("after the bond", apart)

	// udev's rules can give the bond's device the name of its first member before the next collection.
	bond = card.Bond("bond0", "active-backup")
	guest.Sh(t, "rdma dev set %s name mlx5_0", first.Device())
	want("as a bond with the old name", "port.io mlx5_0 receive -> 20144", "mlx5.np_cnp_sent mlx5_0 -> 1000")
	second.Set("congestion.np_cnp_sent=503")
	want("after three more events", "mlx5.np_cnp_sent mlx5_0 -> 1003")
	bond.Remove()
	want("after the bond with the old name", "port.io mlx5_0 receive -> 20144", "mlx5.np_cnp_sent mlx5_0 -> 1003")
}
