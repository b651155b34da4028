//go:build lab

package lab

import (
	"fmt"
	"os"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// These tests need more devices than the real driver can bring up in a reasonable time. They use the stand-in, a small
// driver of our own that docs/lab.md describes.

func TestStandInIsLikeTheRealDriver(t *testing.T) {
	physical := guest.AddPort(t, guest.InfiniBand)
	virtual := physical.AddVFs(1)[0]
	standIn := guest.LoadStandIn(t, 0)
	standIn.Add("physical")
	standIn.AddVF("virtual", 0)

	// describe returns the names that a device offers, and the commands that each way of reading it costs.
	describe := func(device string, commands func() int) map[string]string {
		port := "/sys/class/infiniband/" + device + "/ports/1/"
		guest.WriteFile(t, port+"hw_counters/lifespan", "0")
		facts := map[string]string{
			"files":             guest.Sh(t, "cd %s; ls counters hw_counters", port),
			"netlink's names":   guest.Sh(t, "rdma statistic show link %s/1 | cut -d' ' -f3-", device),
			"optional counters": guest.Sh(t, "rdma statistic mode supported link %s/1 | cut -d' ' -f3-", device),
		}
		measure := func(what string, work func()) {
			before := commands()
			work()
			facts["commands for "+what] = fmt.Sprint(commands() - before)
		}
		for _, file := range []string{"state", "rate", "counters/symbol_error", "counters/port_rcv_data", "hw_counters/out_of_buffer"} {
			measure(file, func() {
				_, err := os.ReadFile(port + file)
				guest.Must(t, err)
			})
		}
		// The stand-in has neither sensors nor a netdev.
		l := startLibrary(t, instrument.WithDevices(device), instrument.WithoutMetrics("rdma.device.temperature*", "rdma.port.phy.*"))
		measure("the first collection", func() { l.collect(0) })
		measure("the second collection", func() { l.collect(0) })
		return facts
	}
	for name, function := range map[string]*guest.Function{"physical": physical, "virtual": virtual} {
		guest.WaitUntilQuiet(function)
		want := describe(function.Device(), func() int { return function.Commands().Total() })
		if diff := gocmp.Diff(want, describe(name, standIn.Commands)); diff != "" {
			t.Errorf("a %s function, -real +stand-in:\n%s", name, diff)
		}
	}
}

func TestSixtyFourHang(t *testing.T) {
	const (
		hung = 64
		all  = 72
	)
	standIn := guest.LoadStandIn(t, all)
	l := startLibrary(t, onlyMLX5, instrument.WithReadTimeout(6*time.Second))
	l.until("port.up", all)
	for slot := range hung {
		standIn.Hang(slot)
	}
	for round := 1; round <= 5; round++ {
		for slot := hung; slot < all; slot++ {
			standIn.SetPackets(slot, 0, round)
		}
		l.want(lines("sum port.packets transmit -> %d", 8*round), "sum port.up -> 8")
		if waiting := standIn.Waiting(); waiting != hung {
			t.Errorf("%d reads are stuck, want %d", waiting, hung)
		}
	}
	if messages := l.log.Take(); len(messages) > 22 {
		t.Errorf("%d messages", len(messages))
	}
	standIn.Remove(all - 1) // A device in which no read is stuck can still be removed.
	for slot := range hung {
		standIn.Release(slot)
	}
	l.until("port.up", all-1)
}

func TestSlowPortsTakeTurns(t *testing.T) {
	const (
		physical = 8
		all      = 256
	)
	standIn := guest.LoadStandIn(t, physical)
	for slot := physical; slot < all; slot++ {
		standIn.AddVF(fmt.Sprint("mlx5_", slot), 0)
	}
	// takeTurns returns how many collections it takes to read every port.
	takeTurns := func(deadline time.Duration) (rounds int) {
		defer standIn.Delay(0)
		l := startLibrary(t, onlyMLX5, instrument.WithReadTimeout(deadline), instrument.WithMetrics("rdma.port.*", "rdma.reader.errors"))
		defer func() { guest.Must(t, l.Shutdown(t.Context())) }()
		for slot := range all {
			standIn.SetPackets(slot, 0, 0)
		}
		l.until("port.up", all)
		standIn.Delay(3 * time.Millisecond)
		for slot := range all {
			standIn.SetPackets(slot, 1, 0)
		}
		for done := false; !done; {
			rounds++
			if rounds > 100 {
				t.Fatal("a port starves")
			}
			for slot := range physical {
				standIn.SetPackets(slot, 1, rounds)
			}
			points := l.want(lines("sum port.packets transmit -> %d", physical*rounds))
			// A port keeps its state while it waits, unless a busy machine has stalled its read.
			states := points.Select("port.up")
			known := map[string]bool{}
			points.Want(t, lines("sum port.up -> %d", len(states)))
			for _, p := range append(states, points.Select("reader.errors timeout")...) {
				known[p.Attribute(semconv.DeviceNameKey)] = true
			}
			delete(known, "")
			if len(known) != all {
				t.Errorf("%d ports have a state or a time-out, want %d", len(known), all)
			}
			done = points.Sum("port.packets receive") == all
		}
		return rounds
	}
	// The test needs a deadline that is too short to read all ports in one collection. It looks for the longest such deadline,
	// which leaves the most room on a busy machine. The delays alone take 2.7 s.
	for deadline := 2800 * time.Millisecond; deadline >= 700*time.Millisecond; deadline /= 2 {
		if rounds := takeTurns(deadline); rounds > 1 {
			t.Logf("every port had its turn after %d collections of %v", rounds, deadline)
			return
		}
	}
	t.Error("all were read at once, so nothing was tested")
}
