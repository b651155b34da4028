//go:build lab

package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

// These tests build each topology on the real mlx5 driver, give every function values of its own, and look at what
// "otelrdma run" delivers over OTLP. fields_test.go has the meaning of each single field.

const (
	topologyAgent = "otelrdma run --families port,mlx5,ethtool --devices 'mlx5_*'"
	// The model's Ethernet ports have 100 Gb/s.
	ethernetBytesPerSecond = 100_000_000_000 / 8
)

// filled has the values that Fill gave a function.
type filled map[string]uint64

func (r filled) receivedBytes() uint64 {
	return r["vport.received_ib_unicast.octets"] + r["vport.received_ib_multicast.octets"]
}

// portCounters returns the expectations for what a port has in counters/.
func (r filled) portCounters(port string) string {
	return lines(`port.io %[1]s receive -> %[2]d
		port.symbol_error %[1]s -> %[3]d`, port, r.receivedBytes(), r["ib.symbol_error_counter"])
}

// linkStatistics returns the expectations for the statistics of a physical netdev that uses global pause.
func (r filled) linkStatistics(netdev string) string {
	return lines(`port.phy.crc_errors %[1]s -> %[2]d
		port.phy.link_down_events %[1]s -> %[3]d
		port.priority.io %[1]s priority=3 receive -> %[4]d
		port.pause.frames %[1]s receive -> %[5]d`,
		netdev, r["ieee.a_frame_check_sequence_errors"], r["phy.link_down_events"], r["prio3.rx_octets"], r["prio0.rx_pause"])
}

// fillAll gives each function different values, so that a value reported for the wrong function is noticed.
func fillAll(functions []*guest.Function) (all []filled) {
	for i, f := range functions {
		all = append(all, f.Fill(uint64(i+1)))
	}
	return all
}

func waitForSpeed(t *testing.T, netdev string, megabits int) {
	t.Helper()
	guest.Until(t, fmt.Sprint(netdev, " has ", megabits, " Mb/s"), func() bool {
		return guest.ReadFile(t, "/sys/class/net/"+netdev+"/speed") == fmt.Sprint(megabits)
	})
}

// wantQuiet stops the agent, and checks that it has logged nothing but its first line.
func (a *agent) wantQuiet() {
	a.t.Helper()
	a.stop()
	if log := a.log.String(); strings.Count(log, "\n") != 1 {
		a.t.Errorf("the agent said:\n%s", log)
	}
}

// doctor runs "otelrdma doctor" on the mlx5 devices. The host is healthy if it exits with 0.
func doctor(t *testing.T) (report string, healthy bool) {
	t.Helper()
	output, err := exec.Command("/bin/sh", "-c", "otelrdma doctor --read-timeout 20s --families port,mlx5,ethtool --devices 'mlx5_*'").CombinedOutput()
	return string(output), err == nil
}

// wantRecordable checks that a recording of the host gives the host's points, and that a redacted one hides the netdevs and loses nothing.
func wantRecordable(t *testing.T, netdevs ...string) {
	t.Helper()
	const flags = " --families port,mlx5,ethtool --devices 'mlx5_*'"
	plain := t.TempDir() + "/plain"
	redacted := t.TempDir() + "/redacted"
	guest.Sh(t, "otelrdma record %s -n 1 --read-timeout 20s %s; otelrdma record %s -n 1 --redact --root %[1]s %[2]s", plain, flags, redacted)
	live, _ := show(t, "otelrdma show"+flags)
	replayed, _ := show(t, "otelrdma show --root "+plain+flags)
	if diff := gocmp.Diff(live.Values(), replayed.Values()); diff != "" {
		t.Errorf("-live +replayed:\n%s", diff)
	}
	if points, messages := show(t, "otelrdma show --root "+redacted+flags); len(points) != len(live) || messages != "" {
		t.Errorf("%d points from the redacted recording, %d live\n%s", len(points), len(live), messages)
	}
	content := guest.Sh(t, "zcat <%s", redacted)
	for _, netdev := range netdevs {
		if strings.Contains(content, netdev) {
			t.Errorf("%s is in the redacted recording", netdev)
		}
	}
}

func TestInfiniBandWithIPoIB(t *testing.T) {
	f := guest.AddPort(t, guest.InfiniBand)
	guest.SetNetdevUp(t, f.Netdev(), true)
	values := filled(f.Fill(1))
	a := startAgent(t, topologyAgent)
	a.fresh().Want(t, values.portCounters(f.Device()), lines("mlx5.out_of_buffer -> %d", values["q1.out_of_buffer"]), `
		port.up -> 1
		port.speed -> 25000000000
		port.info InfiniBand link_width=4 -> 1
		port.phy.crc_errors -> none
		reader.up ethtool -> none`, lines("port.phy.corrected_bits ib0 -> %d", values["phy_statistics.phy_corrected_bits"]))
	f.SetLink(false)
	f.WaitForState("DOWN")
	a.fresh().Want(t, "port.up -> 0", "port.physical_state -> 2", values.portCounters(f.Device()))
	a.wantQuiet()
}

func TestRoCESpeedIsTheNetdevs(t *testing.T) {
	f := guest.AddPort(t, guest.RoCE)
	values := filled(f.Fill(1))
	a := startAgent(t, topologyAgent)
	a.fresh().Want(t, values.portCounters(f.Device()), values.linkStatistics(f.Netdev()), lines("port.speed -> %d", ethernetBytesPerSecond))

	// Without a link the driver gives a rate of 40 Gb/s, which must not be exported.
	f.SetLink(false)
	f.WaitForState("DOWN")
	a.fresh().Want(t, "port.up -> 0", "port.speed -> none")

	// Bit 1 is 1000BASE-X, which the driver's rate gives as 2.5 Gb/s.
	f.Set("ptys.ext_eth_proto_oper=2")
	f.SetLink(true)
	f.WaitForState("ACTIVE")
	a.fresh().Want(t, "port.up -> 1", "port.speed -> 125000000")
	a.wantQuiet()
}

func TestVirtualFunctions(t *testing.T) {
	for _, layer := range []guest.LinkLayer{guest.InfiniBand, guest.RoCE} {
		t.Run(string(layer), func(t *testing.T) {
			parent := guest.AddPort(t, layer)
			functions := append([]*guest.Function{parent}, parent.AddVFs(2)...)
			values := fillAll(functions)
			a := startAgent(t, topologyAgent)
			points := a.fresh()
			points.Want(t, lines("device.info %s virtual=false -> 1", parent.Device()), "device.pcie.link.width -> 16")
			for i, f := range functions {
				points.Want(t, values[i].portCounters("device.name="+f.Device()), lines("mlx5.out_of_buffer %s -> %d", f.Device(), values[i]["q1.out_of_buffer"]))
				if f != parent {
					points.Want(t, lines("device.info device.name=%s virtual=true parent.name=%s parent.pci_address=%s -> 1", f.Device(), parent.Device(), parent.Address),
						"port.netdev.* "+f.Device()+" -> none")
				}
			}
			a.stop()
		})
	}
}

func TestReloadOfTheRDMADriverCountsNothingTwice(t *testing.T) {
	ports := []*guest.Function{guest.AddPort(t, guest.InfiniBand), guest.AddPort(t, guest.RoCE)}
	values := fillAll(ports)
	// A collection in between would find the devices gone and end their series. So there are just two: the first export
	// and the last.
	a := startAgent(t, "OTEL_METRIC_EXPORT_INTERVAL=3600000 "+topologyAgent)
	testkit.Points(testkit.ExportAt(t, a.Sink, 0).Points).Want(t, "port.up mlx5_0 -> 1", "port.up mlx5_1 -> 1")
	guest.Sh(t, "rmmod mlx5_ib; modprobe mlx5_ib")
	for i, f := range ports {
		f.Start()
		// The driver has allocated the port's queue counters anew, and the others have carried on.
		f.Set("q1.out_of_buffer=5 congestion.np_cnp_sent=%d vport.received_ib_unicast.octets=%d",
			values[i]["congestion.np_cnp_sent"]+10, values[i]["vport.received_ib_unicast.octets"]+40)
	}
	points := a.stop()
	for i, f := range ports {
		points.Want(t,
			lines("port.io %s receive -> %d", f.Device(), values[i].receivedBytes()+40),
			lines("port.symbol_error %s -> %d", f.Device(), values[i]["ib.symbol_error_counter"]),
			lines("mlx5.np_cnp_sent %s -> %d", f.Device(), values[i]["congestion.np_cnp_sent"]+10),
			lines("mlx5.out_of_buffer %s -> %d", f.Device(), values[i]["q1.out_of_buffer"]+5))
	}
	points.Want(t, values[1].linkStatistics(ports[1].Netdev()))
}

func TestRefusedRegisterIsNotPassedOffAsStatistics(t *testing.T) {
	f := guest.AddPort(t, guest.RoCE)
	guest.ExpectKernelMessage(t, "ACCESS_REG")
	values := filled(f.Fill(1))
	l := startLibrary(t, instrument.WithDevices(f.Device()))
	l.want(values.linkStatistics(f.Netdev()), "reader.up ethtool -> 1")

	f.Fail(guest.PortCounters)
	commands := f.Cost(func() {
		l.collect(0).Want(t, values.linkStatistics(f.Netdev()), "reader.up ethtool -> 0", "port.up -> 1")
	})
	if commands["MPCNT"] > 0 {
		t.Errorf("ethtool was asked all the same: %v", commands)
	}
	l.log.Want(t, f.Device(), "the driver would repeat old values")
	if report, healthy := doctor(t); healthy || strings.Contains(report, "ok       ethtool") {
		t.Errorf("doctor said:\n%s", report)
	}

	f.Release()
	values = f.Fill(2)
	l.want(values.linkStatistics(f.Netdev()), "reader.up ethtool -> 1")
}

func TestDoctorSaysWhatBoundSetsCost(t *testing.T) {
	f := guest.AddPort(t, guest.InfiniBand)
	l := startLibrary(t, instrument.WithDevices(f.Device()))
	l.points()
	cost := func() int { return f.Cost(func() { l.collect(0) }).Total() }
	without := cost()
	if report, _ := doctor(t); strings.Contains(report, "counter sets") {
		t.Errorf("without any set, doctor said:\n%s", report)
	}
	guest.Sh(t, "rdma statistic qp set link %s/1 auto type,pid on", f.Device())
	for range 3 {
		f.HoldQP()
	}
	added := cost() - without
	want := fmt.Sprintf("3 are bound to queue pairs, and each adds %d firmware commands to every collection, %d in all", added/3, added)
	if report, healthy := doctor(t); !healthy || added == 0 || !strings.Contains(report, want) {
		t.Errorf("no %q in:\n%s", want, report)
	}
}
