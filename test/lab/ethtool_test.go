//go:build lab

package lab

import (
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestEthtool(t *testing.T) {
	hca := guest.LoadHCA(t, 0)
	hca.Do("add 0 mlx5_0 roce")
	hca.Do("add 1 mlx5_1 roce parent=0")
	hca.Set(0, `rx_pause 100 tx_pause_duration 1499997 rx_pause_transition 20 tx_pause_storm_error_events 2 rx_prio3_bytes 9000 rx_prio3_marked 4
		rx_corrected_bits_phy 77 rx_err_lane_1_phy 6 module_unplug 1 outbound_pci_stalled_rd_events 5 rx_vport_rdma_unicast_bytes 123 port_rcv_data 10`)
	l := startLibrary(t, emulatedOnly)
	l.want(lines("port.pause.frames mlx5_0 roce0 priority=3 receive -> %d", guest.After(t, guest.Sh(t, "ethtool -S roce0"), "rx_prio3_pause:")), `
		port.pause.time priority=3 transmit -> 1.5
		port.pause.transitions priority=3 -> 23
		port.pause.storms error -> 2
		port.priority.io priority=3 receive -> 9000
		port.priority.ecn_marks -> 4
		port.phy.corrected_bits -> 77
		port.phy.lane_errors lane=1 -> 6
		port.phy.module_events unplug -> 1
		device.pcie.stall.time read -> 5
		port.io mlx5_0 receive -> 40
		port.pause.* mlx5_1 -> none`)

	before := hca.Count("ethtool")
	l.collect(0)
	if calls := hca.Count("ethtool") - before; calls != 1 {
		t.Errorf("%d calls for one physical netdev", calls)
	}

	// First the list keeps its length while its names move, then it grows.
	hca.Set(0, "pfc_mask 32")
	l.want("port.pause.frames priority=5 receive -> 105", "port.pause.* priority=3 -> none")
	hca.Set(0, "channels 3000 pfc_mask 33")
	l.want("port.pause.frames priority=5 receive -> 105", "port.pause.frames priority=0 receive -> 100", "port.phy.corrected_bits -> 77")

	startLibrary(t, emulatedOnly, instrument.WithUnsafeReads()).want("port.pause.frames mlx5_1 receive -> 3")
	l.log.Want(t)
}

func TestBondMembers(t *testing.T) {
	guest.SoftRoCE(t)
	hca := guest.LoadHCA(t, 0)
	hca.Do("add 0 mlx5_0 roce")
	hca.Do("add 1 mlx5_1 roce")
	hca.Set(0, "rx_crc_errors_phy 10")
	hca.Set(1, "rx_crc_errors_phy 11")
	guest.Sh(t, `modprobe bonding max_bonds=0; /bin/ip link add bond0 type bond
		/bin/ip link set roce0 master bond0; /bin/ip link set roce1 master bond0; /bin/ip link set bond0 up
		rdma link add lag0 type rxe netdev bond0`)
	guest.Undo(t, "rdma link delete lag0; /bin/ip link delete bond0")
	startLibrary(t, instrument.WithDevices("lag0")).want("port.phy.crc_errors lag0 roce0 -> 10", "port.phy.crc_errors lag0 roce1 -> 11", "port.info bond0 -> 1")

	// With the members' own devices too, each netdev still counts once.
	l := startLibrary(t, instrument.WithoutDevices("rxe0"))
	l.points()
	l.want("port.phy.crc_errors roce0 -> 10", "sum port.phy.crc_errors -> 21")
	l.log.Want(t)
}

func TestHangInsideEthtool(t *testing.T) {
	guest.SoftRoCE(t)
	hca := guest.LoadHCA(t, 1)
	for slot := 1; slot < 4; slot++ {
		hca.Do("add %d mlx5_%d roce", slot, slot)
	}
	hca.Set(2, "rx_crc_errors_phy 5")
	l := startLibrary(t, instrument.WithReadTimeout(2*time.Second))
	l.until("port.phy.crc_errors", 5)
	release := hca.Hang(1, "hang_ethtool")
	l.points()
	// The RTNL lock is now held for good, and every Ethernet port's state hangs on it.
	for round := 1; round <= 3; round++ {
		for slot := range 4 {
			hca.Do("set %d 1 port_xmit_packets %d", slot, round)
			hca.Do("set %d 1 out_of_buffer %d", slot, round)
		}
		l.want(lines("sum mlx5.out_of_buffer -> %d", 4*round), lines("port.packets mlx5_2 transmit -> %d", round),
			"port.up mlx5_0 -> 1", "port.phy.crc_errors mlx5_2 -> 5", "reader.up ethtool mlx5_1 -> 0")
	}
	if stuck := hca.Count("stuck"); stuck != 1 {
		t.Errorf("%d calls are stuck, want 1", stuck)
	}
	release()
	hca.Set(2, "rx_crc_errors_phy 6")
	l.until("port.phy.crc_errors", 6)
	l.until("port.up", 5)
}

// pod runs the command as nobody, in fresh network and mount namespaces with a sysfs of their own.
func pod(before, command string) string {
	return lines(`unshare -m -n sh -ec 'mkdir -p /host/sys; mount --rbind /sys /host/sys; mount -t sysfs sysfs /sys; %s
		exec lab.test confine 65534 - - /bin/otelrdma %s'`, before, command)
}

func TestUnprivilegedPod(t *testing.T) {
	hca := guest.LoadHCA(t, 1)
	hca.Do("add 1 mlx5_1 roce")
	hca.Do("add 2 mlx5_2 switchdev ports=2")
	for slot := range 2 {
		hca.Set(slot, "out_of_buffer 9 port_rcv_data 25 rdma_rx_bytes 200 rx_vport_rdma_unicast_bytes 300 rx_vport_rdma_multicast_bytes 1")
	}
	const flags = "show --devices mlx5_[01] --families port,mlx5"
	points, messages := show(t, pod("", flags))
	points.Want(t, "mlx5.out_of_buffer mlx5_0 -> 9", "port.up mlx5_1 -> 1", "port.io -> none", "port.symbol_error -> none")
	if strings.Count(messages, "\n") != 1 || !strings.Contains(messages, "mount the host's /sys") {
		t.Errorf("want one message that names the mount, got:\n%s", messages)
	}

	points, messages = show(t, pod("", flags+" --root /host"))
	if points.Want(t, "port.io mlx5_0 receive -> 100", "port.io mlx5_1 receive -> 100"); messages != "" {
		t.Error(messages)
	}

	points, messages = show(t, pod("", "show --devices mlx5_2 --unsafe-reads"))
	if points.Want(t, "mlx5.* -> none"); strings.Contains(messages, "invalid") {
		t.Errorf("the device's hw_counters were read through a container's sysfs: %s", messages)
	}

	// One device has the optional counters on; the other's netdev is in the pod.
	guest.Sh(t, "rdma statistic set link mlx5_0/1 optional-counters rdma_rx_bytes,rdma_tx_bytes")
	points, messages = show(t, pod("nsenter -t 1 -n /bin/ip link set roce1 netns $$", flags))
	if points.Want(t, "port.io mlx5_0 receive -> 200", "port.io mlx5_1 receive -> 301"); messages != "" {
		t.Error(messages)
	}
}
