//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

var emulatedOnly = instrument.WithDevices("mlx5_*")

func TestFirmwareCommands(t *testing.T) {
	const ports = 8
	hca := guest.LoadHCA(t, ports)
	cost := func(l *library) int64 {
		before := hca.Count("commands")
		l.collect(0)
		return hca.Count("commands") - before
	}
	for name, c := range map[string]struct {
		option        instrument.Option
		first, steady int64
	}{
		"default":                  {nil, 26, 25},
		"without kept descriptors": {instrument.WithMaxOpenFiles(0), 26, 25},
		"essential":                {instrument.WithEssentialMetrics(), 12, 11},
		"one counter":              {instrument.WithMetrics("rdma.port.symbol_error"), 1, 1},
		"excluded":                 {instrument.WithoutDevices("mlx5_*"), 0, 0},
	} {
		l := startLibrary(t, c.option)
		if first, steady := cost(l), cost(l); first != ports*c.first || steady != ports*c.steady {
			t.Errorf("%s: %d and then %d commands for %d ports, want %d and %d each", name, first, steady, ports, c.first, c.steady)
		}
	}
}

func TestIdentity(t *testing.T) {
	hca := guest.LoadHCA(t, 0)
	hca.Do("add 0 ibp0s5 pci=0:5")
	hca.Do("add 1 vf0 parent=0")
	hca.Do("add 2 rocep1s0 roce pci=1:0")
	hca.Do("interrupt 0 7")
	l := startLibrary(t, instrument.WithPerCPU())
	l.want(`
		device.info device.name=ibp0s5 mlx5_core 0.0.1-emulated EMULATED 0200:0000:0000:0100 0000:00:05.0 virtual=false -> 1
		device.info vf0 virtual=true parent.name=ibp0s5 parent.pci_address=0000:00:05.0 -> 1
		port.info ibp0s5 InfiniBand link_width=4 -> 1
		port.info rocep1s0 Ethernet roce2 -> 1
		mlx5.out_of_buffer ibp0s5 -> 0
		device.pcie.link.speed rocep1s0 -> 2500000000
		device.pcie.link.max_width rocep1s0 -> 1
		device.pcie.link.width ibp0s5 -> none`)
	hca.Do("interrupt 0 5")
	counts := strings.Fields(guest.Sh(t, "grep mlx5_comp0 /proc/interrupts"))
	points := l.want("sum device.interrupts -> 12", "device.interrupts number=0 -> "+counts[1])
	if counts[2] != "0" {
		points.Want(t, "device.interrupts number=1 -> "+counts[2])
	}
	hca.Set(0, "state 1")
	l.want("port.up ibp0s5 -> 0", "port.state ibp0s5 -> 1", "port.physical_state ibp0s5 -> 2")
	l.log.Want(t)
}

func TestWrapSaturationAndClearing(t *testing.T) {
	hca := guest.LoadHCA(t, 1)
	hca.Set(0, "link_downed 250 local_link_integrity_errors 3 out_of_sequence 4294967000 port_xmit_data 4294967295")
	l := startLibrary(t, emulatedOnly)
	l.want("port.counter.saturated -> none", "port.io transmit -> 17179869180")
	hca.Set(0, "link_downed 999 local_link_integrity_errors 99 out_of_sequence 4294967396")
	l.want("port.link_downed -> 255", "port.counter.saturated link_downed -> 1", "port.counter.saturated local_link_integrity_errors -> 1",
		"mlx5.out_of_sequence -> 4294967396", "port.out_of_sequence -> 4294967396")
	hca.Set(0, "link_downed 2 local_link_integrity_errors 0")
	l.want("port.link_downed -> 257", "port.local_link_integrity_errors -> 15", "port.counter.saturated -> none")
	l.log.Want(t)
}

func TestUnplugReplugAndRename(t *testing.T) {
	hca := guest.LoadHCA(t, 2)
	hca.Set(0, "port_rcv_packets 100 out_of_buffer 100")
	hca.Set(1, "port_rcv_packets 7")
	l := startLibrary(t, instrument.WithoutDevices("rxe0"))
	l.want("port.packets mlx5_0 receive -> 100")

	hca.Do("remove 0") // our open files must not hold this up
	hca.Do("add 0 mlx5_0")
	hca.Set(0, "port_rcv_packets 130 out_of_buffer 30")
	l.want("port.packets mlx5_0 receive -> 230", "mlx5.out_of_buffer mlx5_0 -> 130")

	guest.Sh(t, "rdma dev set mlx5_0 name storage")
	l.want("port.* mlx5_0 -> none", "reader.* mlx5_0 -> none", "mlx5.out_of_buffer storage -> 30")

	guest.Sh(t, "rdma dev set storage name spare; rdma dev set mlx5_1 name storage; rdma dev set spare name mlx5_1")
	l.want("port.packets mlx5_1 receive -> 7", "port.packets storage receive -> 130") // swapped names bring no jump
	hca.Set(0, "port_rcv_packets 131")
	l.want("port.packets mlx5_1 receive -> 8")

	hca.Do("remove 0")
	l.want("port.* mlx5_1 -> none", "port.up storage -> 1")
	l.log.Want(t)
}

func TestFailingFirmwareIsHeldAndLeftAlone(t *testing.T) {
	hca := guest.LoadHCA(t, 2)
	hca.Set(0, "port_rcv_packets 100 out_of_buffer 9")
	l := startLibrary(t, emulatedOnly)
	l.points()
	hca.Set(0, "fail 1")
	for range 4 {
		l.want("port.packets mlx5_0 receive -> 100", "mlx5.out_of_buffer mlx5_0 -> 9", "port.up mlx5_0 -> none", "reader.up mlx5_0 -> 0", "reader.up mlx5_1 -> 1")
	}
	before := hca.Count("commands")
	l.collect(0)
	if spent := hca.Count("commands") - before; spent != 25 {
		t.Errorf("%d commands, want the 25 of the healthy port", spent)
	}
	l.log.Want(t, "mlx5_0")
	hca.Set(0, "fail 0 port_rcv_packets 150")
	l.until("port.packets mlx5_0 receive", 150)
}

func TestSwitchdevCountsNothingTwice(t *testing.T) {
	hca := guest.LoadHCA(t, 0)
	hca.Do("add 0 mlx5_0 switchdev ports=4")
	hca.Set(0, "port_xmit_data 10 out_of_buffer 3")
	hca.Do("set 0 3 out_of_buffer 8")
	startLibrary(t, emulatedOnly).want(`
		port.io transmit -> 40
		port.hw_counter number=3 vport_out_of_buffer -> 8
		port.hw_counter number=1 -> none
		mlx5.* -> none
		port.out_of_buffer -> none
		sum port.info representor=true -> 3`)
	startLibrary(t, emulatedOnly, instrument.WithUnsafeReads()).want("mlx5.out_of_buffer -> 3")
}
