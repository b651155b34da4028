//go:build lab

package lab

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

var onlyMLX5 = instrument.WithDevices("mlx5_*")

func TestIdentity(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand)
	infiniBand.AddVFs(1)
	guest.AddPort(t, guest.RoCE).Set("knob.pci_speed=3 knob.pci_width=8")
	guest.Sh(t, "rdma dev set mlx5_0 name ibp1s0; rdma dev set mlx5_1 name vf0; rdma dev set mlx5_2 name rocep2s0")
	l := startLibrary(t)
	l.want(`
		device.info device.name=ibp1s0 mlx5_core 20.39.1002 MT_CXMODEL 0002:c903:00c0:0100 0001:01:00.0 virtual=false -> 1
		device.info vf0 virtual=true parent.name=ibp1s0 parent.pci_address=0001:01:00.0 -> 1
		port.info ibp1s0 InfiniBand link_width=4 -> 1
		port.info rocep2s0 Ethernet eth0 -> 1
		mlx5.out_of_buffer ibp1s0 -> 0
		device.pcie.link.speed rocep2s0 -> 8000000000
		device.pcie.link.width rocep2s0 -> 8
		device.pcie.link.max_width rocep2s0 -> 16`)
	infiniBand.SetLink(false)
	l.want("port.up ibp1s0 -> 0", "port.state ibp1s0 -> 1", "port.physical_state ibp1s0 -> 2")
	l.log.Want(t)
}

func TestCompletionInterrupts(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	l := startLibrary(t, onlyMLX5, instrument.WithPerCPU())
	var total int64
	for range 2 {
		for cpu := range 2 {
			guest.OnCPU(t, cpu, func() { port.SendFrames(3) })
		}
		var perCPU [2]int64
		for line := range strings.Lines(guest.Sh(t, "grep 'mlx5_comp.*%s' /proc/interrupts", port.Address)) {
			for cpu, word := range strings.Fields(line)[1:3] {
				count, err := strconv.ParseInt(word, 10, 64)
				guest.Must(t, err)
				perCPU[cpu] += count
			}
		}
		if perCPU[0]+perCPU[1] <= total {
			t.Fatal("the frames made no interrupts")
		}
		total = perCPU[0] + perCPU[1]
		points := l.want(lines("sum device.interrupts -> %d", total), lines("device.interrupts number=0 -> %d", perCPU[0]))
		if perCPU[1] > 0 {
			points.Want(t, lines("device.interrupts number=1 -> %d", perCPU[1]))
		}
	}
	l.log.Want(t)
}

func TestWrapSaturationAndClearing(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	// local_link_integrity_errors is the upper half of link_overrun_errors.
	port.Set("ib.link_downed_counter=250 ib.link_overrun_errors=0x30 q1.out_of_sequence=4294967000 vport.transmitted_ib_unicast.octets=17179869180")
	l := startLibrary(t, onlyMLX5)
	l.want("port.counter.saturated -> none", "port.io transmit -> 17179869180")
	port.Set("ib.link_downed_counter=255 ib.link_overrun_errors=0xf0 q1.out_of_sequence=100")
	l.want("port.link_downed -> 255", "port.counter.saturated link_downed -> 1", "port.counter.saturated local_link_integrity_errors -> 1",
		"mlx5.out_of_sequence -> 4294967396", "port.out_of_sequence -> 4294967396")
	port.Set("ib.link_downed_counter=2 ib.link_overrun_errors=0")
	l.want("port.link_downed -> 257", "port.local_link_integrity_errors -> 15", "port.counter.saturated -> none")
	l.log.Want(t)
}

func TestUnplugReplugAndRename(t *testing.T) {
	card := guest.AddCard(t, guest.InfiniBand, 1)
	port := card.Ports[0]
	port.Set("vport.received_ib_unicast.packets=100 q1.out_of_buffer=100")
	guest.AddPort(t, guest.InfiniBand).Set("vport.received_ib_unicast.packets=7")
	l := startLibrary(t, instrument.WithoutDevices("rxe0"))
	l.want("port.packets mlx5_0 receive -> 100")

	card.Remove() // The files that the library keeps open must not block the removal.
	card.PlugIn()
	port.Set("vport.received_ib_unicast.packets=130 q1.out_of_buffer=30")
	// The firmware's counter may have carried on, so only its rise counts. The queue counter is known to be new.
	l.want("port.packets mlx5_0 receive -> 130", "mlx5.out_of_buffer mlx5_0 -> 130")

	guest.Sh(t, "rdma dev set mlx5_0 name storage")
	l.want("port.* mlx5_0 -> none", "reader.* mlx5_0 -> none", "mlx5.out_of_buffer storage -> 30")

	guest.Sh(t, "rdma dev set storage name spare; rdma dev set mlx5_1 name storage; rdma dev set spare name mlx5_1")
	l.want("port.packets mlx5_1 receive -> 7", "port.packets storage receive -> 130") // Swapping two names adds nothing to either total.
	port.Set("vport.received_ib_unicast.packets=131")
	l.want("port.packets mlx5_1 receive -> 8")

	card.Remove()
	l.want("port.* mlx5_1 -> none", "port.up storage -> 1")
	l.log.Want(t)
}

func TestRemovedAndAddedAgainOverOTLP(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 1)
	const fields = "vport.received_ib_unicast.octets=%[1]d q1.out_of_buffer=%[1]d ieee.a_frame_check_sequence_errors=%[1]d"
	const metrics = "port.up -> 1\nport.io receive -> %[1]d\nmlx5.out_of_buffer -> %[1]d\nport.phy.crc_errors eth0 -> %[1]d"
	card.Ports[0].Set(fields, 400)
	a := startAgent(t, "otelrdma run --devices 'mlx5_*' --families port,mlx5,ethtool,rds")
	a.next().Want(t, lines(metrics, 400))

	// Something must be left to export while the card is away.
	guest.LoadModules(t, "rds")
	card.Remove()
	a.fresh().Want(t, "port.* -> none", "mlx5.* -> none", "device.* -> none")

	card.PlugIn()
	card.Ports[0].Set(fields, 40)
	a.fresh().Want(t, lines(metrics, 40))
}

func TestFailingFirmwareIsHeldAndLeftAlone(t *testing.T) {
	ports := guest.AddPorts(t, guest.InfiniBand, 2)
	port := ports[0]
	port.Set("vport.received_ib_unicast.packets=100 q1.out_of_buffer=9")
	// The clock is synctest's, so that the back-off takes no time.
	guest.WaitUntilQuiet(ports...)
	synctest.Test(t, func(t *testing.T) {
		l := startLibrary(t, onlyMLX5)
		l.points()
		port.Fail(guest.AllCommands)
		for range 4 {
			l.want("port.packets mlx5_0 receive -> 100", "mlx5.out_of_buffer mlx5_0 -> 9", "port.up mlx5_0 -> none", "reader.up mlx5_0 -> 0", "reader.up mlx5_1 -> 1")
		}
		guest.WaitUntilQuiet(ports...)
		l.collect(0)
		failing := port.Commands()
		healthy := ports[1].Commands()
		if want := 27 + temperatures().Total(); failing.Total() != 0 || healthy.Total() != want {
			t.Errorf("the failing port got %v and the healthy one %v, want 0 and %d commands", failing, healthy, want)
		}
		l.log.Want(t, "mlx5_0")
		port.Release()
		port.Set("vport.received_ib_unicast.packets=150")
		time.Sleep(time.Minute)
		l.want("port.packets mlx5_0 receive -> 150")
	})
}
