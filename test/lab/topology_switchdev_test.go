//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

// portOf asks iproute2 which port has a netdev, and returns the words that select it.
func portOf(t *testing.T, netdev string) string {
	t.Helper()
	for line := range strings.Lines(guest.Sh(t, "rdma link show")) {
		if words := strings.Fields(line); words[len(words)-1] == netdev {
			device, number, _ := strings.Cut(words[1], "/")
			return fmt.Sprintf("device.name=%s port.number=%s", device, number)
		}
	}
	t.Fatalf("no port has %s", netdev)
	return ""
}

func TestSwitchdev(t *testing.T) {
	parent := guest.AddPort(t, guest.RoCE)
	vfs := parent.Switchdev(2)
	values := fillAll(append([]*guest.Function{parent}, vfs...))
	device := "device.name=" + parent.Device()
	uplink := portOf(t, parent.Netdev())
	a := startAgent(t, topologyAgent)
	points := a.fresh()
	points.Want(t, values[0].portCounters(uplink), values[0].portCounters(device), values[0].linkStatistics(uplink),
		lines("sum port.io receive -> %d", values[0].receivedBytes()+values[1].receivedBytes()+values[2].receivedBytes()),
		lines("port.speed %s -> %d", uplink, ethernetBytesPerSecond),
		"port.up "+uplink+" -> 1",
		"port.info representor=true "+uplink+" -> none",
		"sum port.info representor=true -> 5",
		"port.hw_counter "+uplink+" -> none",
		"mlx5.* "+device+" -> none")

	// Linux 6.1 has no counters for a representor's port. Later ones give the sum of all sets of its function.
	hasVportCounters := strings.Contains(guest.Sh(t, "ls /sys/class/infiniband/%s/ports/1", parent.Device()), "hw_counters")
	wantRepresentors := func(points testkit.Points, count int) {
		t.Helper()
		if !hasVportCounters {
			count = 0
		}
		if got := points.Select("port.hw_counter vport_out_of_buffer"); len(got) != count {
			t.Errorf("want the counters of %d representors and of no unused port, got:\n%s", count, got)
		}
	}
	wantRepresentors(points, 2)
	if hasVportCounters {
		points.Want(t, lines("port.hw_counter vport_out_of_sequence %s -> %d", portOf(t, parent.Representor(1)),
			values[2]["q1.out_of_sequence"]+values[2]["q2.out_of_sequence"]+values[2]["q3.out_of_sequence"]))
	}

	wantRecordable(t, parent.Netdev(), parent.Representor(0))
	if report, healthy := doctor(t); !healthy || !strings.Contains(report, "in switchdev mode the device's own hardware counters") {
		t.Errorf("doctor said:\n%s", report)
	}
	unsafe, _ := show(t, "otelrdma show --unsafe-reads --devices "+parent.Device())
	unsafe.Want(t, lines("mlx5.out_of_buffer -> %d", values[0]["q1.out_of_buffer"]))

	// A pod sees the host's files, but none of the ports' netdevs.
	inPod, messages := show(t, "unshare -n otelrdma show --devices "+parent.Device())
	inPod.Want(t, values[0].portCounters(device))
	if !strings.Contains(messages, "uplink of "+parent.Device()) || !strings.Contains(messages, "hostNetwork") {
		t.Errorf("in another network namespace it said: %s", messages)
	}

	// When the virtual functions are removed, their representors' counters end. The uplink is not marked as a representor when
	// it goes down, so its alerts can fire.
	parent.RemoveVFs()
	parent.SetLink(false)
	guest.Until(t, "the uplink is down", func() bool {
		return !strings.Contains(guest.Sh(t, "rdma link show | grep -w %s", parent.Device()), "ACTIVE")
	})
	a.fresh()
	points = a.fresh()
	points.Want(t, values[0].portCounters(uplink), values[0].linkStatistics(uplink), "port.up "+uplink+" -> 0", "port.info representor=true "+uplink+" -> none")
	wantRepresentors(points, 0)
	a.stop()
}

// sharedSwitch are the capabilities with which the driver joins a card's embedded switches (mlx5_lag_shared_fdb_supported in lag/lag.c).
var sharedSwitch = []string{
	"cap.lag_native_fdb_selection", "switch_cap.merged_eswitch", "switch_cap.root_ft_on_other_esw", "switch_cap.esw_shared_ingress_acl",
	"switch_cap.esw_uplink_ingress_acl", "switch_flow_cap.fdb_to_vport_reg_c_id=1", "switch_flow_cap.flow_source",
	"switch_flow_cap.flow_table_properties_esw_acl_ingress.max_modify_header_actions=16",
	"switch_flow_cap.flow_table_properties_nic_esw_fdb.max_modify_header_actions=16",
}

// The driver joins the switches only if it was built with CONFIG_MLX5_CLS_ACT. Debian's 6.1 is and its 6.12 is not, so the
// two kernels test the two outcomes.
func TestSwitchdevBond(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2, sharedSwitch...)
	first := card.Ports[0]
	second := card.Ports[1]
	first.Switchdev(0)
	second.Switchdev(0)
	softwareBond(t, card.Ports)
	joined := strings.Contains(guest.Sh(t, "grep mlx5e_tc_esw_init /proc/kallsyms || true"), "mlx5_core")
	if joined {
		guest.Until(t, "the card has one RDMA device", func() bool {
			const ports = 11 // Each function has five vports, and the two share one uplink.
			return second.Device() == "" && strings.Count(guest.Sh(t, "rdma link show"), "link mlx5") == ports
		})
	}
	values := fillAll(card.Ports)
	a := startAgent(t, topologyAgent)
	points := a.fresh()
	if joined {
		uplink := portOf(t, first.Netdev())
		points.Want(t, values[0].portCounters(uplink), lines("sum port.io receive -> %d", values[0].receivedBytes()),
			values[0].linkStatistics(uplink+" "+first.Netdev()), values[1].linkStatistics(uplink+" "+second.Netdev()),
			lines("port.speed -> %d", 2*ethernetBytesPerSecond), "port.info interface.name=bond0 "+uplink+" -> 1")
	} else {
		for i, f := range card.Ports {
			uplink := portOf(t, f.Netdev())
			points.Want(t, values[i].portCounters(uplink), values[i].linkStatistics(uplink), lines("port.speed %s -> %d", uplink, ethernetBytesPerSecond))
		}
	}
	t.Log("the switches are joined:", joined)
	a.wantQuiet()
}
