//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestBondFailsOver(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	first := card.Ports[0]
	second := card.Ports[1]
	bond := card.Bond("bond0", "active-backup")
	values := fillAll(card.Ports)
	a := startAgent(t, topologyAgent)
	// udev renames devices while collectors run. That must not cost the counts of a later failover.
	a.fresh()
	guest.Sh(t, "rdma dev set %s name mlx5_bond_7", first.Device())
	want := func() testkit.Points {
		t.Helper()
		points := a.fresh()
		points.Want(t, values[0].portCounters(first.Device()), values[0].linkStatistics(first.Netdev()), values[1].linkStatistics(second.Netdev()),
			lines("sum port.io receive -> %d", values[0].receivedBytes()),
			lines("mlx5.np_cnp_sent -> %d", values[0]["congestion.np_cnp_sent"]+values[1]["congestion.np_cnp_sent"]),
			lines("port.speed -> %d", ethernetBytesPerSecond), "port.up -> 1", "port.info interface.name=bond0 -> 1")
		return points
	}
	before := want()

	first.SetLink(false)
	guest.Until(t, "the port names the other member", func() bool {
		return bond.ActiveMember() == second.Netdev() && strings.Contains(guest.Sh(t, "rdma link show"), "netdev "+second.Netdev())
	})
	values = []filled{first.Fill(3), second.Fill(4)}
	after := want().Values()
	for series := range before.Values() {
		// Only a member's speed may end, because a member without a link has none.
		if _, stays := after[series]; !stays && !strings.HasPrefix(series, semconv.PortMemberSpeed) {
			t.Errorf("the failover has ended %s", series)
		}
	}
	a.stop()
	wantRecordable(t, "bond0", first.Netdev(), second.Netdev())
}

func TestBondOfFourHasTheSpeedOfThoseThatSend(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 4)
	card.Bond("bond0", "balance-xor")
	values := fillAll(card.Ports)
	waitForSpeed(t, "bond0", 400_000)
	a := startAgent(t, topologyAgent)
	want := func(sending int) {
		t.Helper()
		points := a.fresh()
		points.Want(t, lines("port.speed -> %d", sending*ethernetBytesPerSecond), "port.up -> 1", lines("sum port.io receive -> %d", values[0].receivedBytes()))
		for i, f := range card.Ports {
			points.Want(t, values[i].linkStatistics(f.Netdev()))
		}
		points.Want(t, lines("sum port.member.speed -> %d", sending*ethernetBytesPerSecond))
	}
	want(4)
	// Losing one member changes nothing in the RDMA port's own files, so the new speed has to be noticed from the members.
	card.Ports[2].SetLink(false)
	waitForSpeed(t, "bond0", 300_000)
	want(3)
	a.wantQuiet()
}

// softwareBond makes bond0, without waiting for the driver to do anything about it.
func softwareBond(t *testing.T, members []*guest.Function) {
	guest.Sh(t, "modprobe bonding max_bonds=0; /bin/ip link add bond0 type bond mode balance-xor miimon 100")
	guest.Undo(t, "/bin/ip link delete bond0")
	for _, f := range members {
		guest.Sh(t, "/bin/ip link set %[1]s down; /bin/ip link set %[1]s master bond0", f.Netdev())
	}
	guest.SetNetdevUp(t, "bond0", true)
	waitForSpeed(t, "bond0", len(members)*100_000)
}

func TestBondAcrossCardsLeavesEachPortItsOwn(t *testing.T) {
	ports := guest.AddPorts(t, guest.RoCE, 2)
	softwareBond(t, ports)
	values := fillAll(ports)
	a := startAgent(t, topologyAgent)
	points := a.fresh()
	for i, f := range ports {
		own := f.Device() + " " + f.Netdev()
		points.Want(t, values[i].portCounters(f.Device()), values[i].linkStatistics(own), "port.info "+own+" -> 1",
			lines("port.speed %s -> %d", f.Device(), ethernetBytesPerSecond))
	}
	a.wantQuiet()
}
