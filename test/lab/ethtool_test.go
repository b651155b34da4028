//go:build lab

package lab

import (
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestEthtoolNamesMoveAndGrow(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	port.Set("prio0.rx_pause=100 prio3.rx_pause=103 prio5.rx_pause=105 phy_statistics.phy_corrected_bits=77 phy.link_down_events=4")
	guest.Sh(t, "ethtool -A eth0 rx off tx off; dcb pfc set dev eth0 prio-pfc 3:on")
	l := startLibrary(t, onlyMLX5)
	l.want("port.pause.frames mlx5_0 eth0 priority=3 receive -> 103", "port.pause.* priority=5 -> none")

	// First the list keeps its length while its names move, then it grows, and then it shrinks.
	guest.Sh(t, "dcb pfc set dev eth0 prio-pfc 3:off 5:on")
	l.want("port.pause.frames priority=5 receive -> 105", "port.pause.* priority=3 -> none")
	guest.Sh(t, "dcb pfc set dev eth0 prio-pfc all:on")
	l.want("port.pause.frames priority=5 receive -> 105", "port.pause.frames priority=0 receive -> 100", "port.phy.corrected_bits -> 77")
	guest.Sh(t, "dcb pfc set dev eth0 prio-pfc all:off")
	l.want("port.pause.frames -> none", "port.phy.corrected_bits -> 77")
	l.log.Want(t)
}

func TestEthtoolIsAskedOnceAndSparesVirtualFunctions(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	vf := port.AddVFs(1)[0]
	vf.Set("prio3.rx_octets=9000")
	l := startLibrary(t, onlyMLX5)
	l.want("port.priority.io mlx5_0 priority=3 receive -> 0", "port.priority.* mlx5_1 -> none")

	// Of all that is read, only a netdev's statistics send this command, and they send it once.
	const command = "QUERY_VNIC_ENV"
	if calls := vf.Cost(func() { guest.Sh(t, "ethtool -S %s", vf.Netdev()) })[command]; calls != 1 {
		t.Fatalf("ethtool -S sent %s %d times", command, calls)
	}
	guest.WaitUntilQuiet(port, vf)
	l.collect(0)
	physical := port.Commands()[command]
	virtual := vf.Commands()[command]
	if physical != 1 || virtual != 0 {
		t.Errorf("%d calls for the physical function and %d for the virtual one, want 1 and 0", physical, virtual)
	}

	startLibrary(t, onlyMLX5, instrument.WithUnsafeReads()).want("port.priority.io mlx5_1 priority=3 receive -> 9000")
	l.log.Want(t)
}

func TestHangInsideEthtool(t *testing.T) {
	guest.SoftRoCE(t)
	ports := append(guest.AddPorts(t, guest.InfiniBand, 1), guest.AddPorts(t, guest.RoCE, 3)...)
	ports[2].Set("ieee.a_frame_check_sequence_errors=5")
	l := startLibrary(t, instrument.WithReadTimeout(2*time.Second))
	l.until("port.phy.crc_errors", 5)
	ports[1].Hang(guest.PCIeCounters)
	guest.Until(t, "a call is stuck", func() bool {
		l.points()
		return ports[1].Waiting() > 0
	})
	// The RTNL lock is now held for good. Soft-RoCE's state hangs on it, as that of most Ethernet drivers would.
	for round := 1; round <= 3; round++ {
		for _, port := range ports {
			port.Set("vport.transmitted_ib_unicast.packets=%[1]d q1.out_of_buffer=%[1]d", round)
		}
		l.want(lines("sum mlx5.out_of_buffer -> %d", 4*round), lines("port.packets mlx5_2 transmit -> %d", round),
			"port.up mlx5_0 -> 1", "port.phy.crc_errors mlx5_2 -> 5", "reader.up ethtool mlx5_1 -> 0")
	}
	if waiting := ports[1].Waiting(); waiting != 1 {
		t.Errorf("%d calls are stuck, want 1", waiting)
	}
	ports[1].Release()
	ports[2].Set("ieee.a_frame_check_sequence_errors=6")
	l.until("port.phy.crc_errors", 6)
	l.until("port.up", 5)
}

// pod returns a script that runs an otelrdma command as the user nobody, in new network and mount namespaces with a sysfs
// of their own. The host's sysfs is at /host/sys. The shell commands in before run first, while it is still root.
func pod(before, command string) string {
	return lines(`unshare -m -n sh -ec 'mkdir -p /host/sys; mount --rbind /sys /host/sys; mount -t sysfs sysfs /sys; %s
		exec lab.test confine 65534 - - /bin/otelrdma %s'`, before, command)
}

func TestUnprivilegedPod(t *testing.T) {
	for _, layer := range []guest.LinkLayer{guest.InfiniBand, guest.RoCE} {
		guest.AddPort(t, layer).Set("q1.out_of_buffer=9 vport.received_ib_unicast.octets=100 vport.received_ib_multicast.octets=1")
	}
	switchdev := guest.AddPort(t, guest.RoCE)
	switchdev.Switchdev(0)
	const flags = "show --devices mlx5_[01] --families port,mlx5"
	points, messages := show(t, pod("", flags))
	points.Want(t, "mlx5.out_of_buffer mlx5_0 -> 9", "port.up mlx5_1 -> 1", "port.io -> none", "port.symbol_error -> none")
	if strings.Count(messages, "\n") != 1 || !strings.Contains(messages, "mount the host's /sys") {
		t.Errorf("want one message that names the mount, got:\n%s", messages)
	}

	points, messages = show(t, pod("", flags+" --root /host"))
	points.Want(t, "port.io mlx5_0 receive -> 100", "port.io mlx5_1 receive -> 100")
	if messages != "" {
		t.Error(messages)
	}

	points, messages = show(t, pod("", "show --unsafe-reads --devices "+switchdev.Device()))
	points.Want(t, "mlx5.* -> none")
	if strings.Contains(messages, "invalid") {
		t.Errorf("the device's hw_counters were read through a container's sysfs: %s", messages)
	}

	// Once the netdev is in the pod, the traffic comes from its ethtool statistics. Those count single bytes, whereas
	// counters/ counts in units of four, so the result is 101 and not 100.
	points, messages = show(t, pod("nsenter -t 1 -n /bin/ip link set eth0 netns $$", "show --devices mlx5_1 --families port,mlx5"))
	points.Want(t, "port.io mlx5_1 receive -> 101")
	if messages != "" {
		t.Error(messages)
	}
}
