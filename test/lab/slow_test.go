//go:build lab

package lab

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// With this, no slow round comes after the first, so whatever a test sees was read because something cheap had changed.
var neverSlow = instrument.WithSlowInterval(24 * time.Hour)

// The model's counters move only when they are set, so the test counts the loss as a firmware would.
func TestSlowIntervalShowsALostInfiniBandLinkAtOnce(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	l := startLibrary(t, onlyMLX5, neverSlow)
	l.collect(0)
	port.Set("ib.symbol_error_counter=5")
	l.collect(0).Want(t, "port.up -> 1", "port.symbol_error -> 0")

	port.Set("ib.link_downed_counter=1")
	l.collect(0).Want(t, "port.up -> 1", "port.link_downed -> 1", "port.symbol_error -> 5")

	l = startLibrary(t, onlyMLX5, neverSlow)
	l.collect(0)
	port.Set("ib.link_downed_counter=2 knob.link_up=0")
	port.WaitForState("DOWN")
	l.collect(0).Want(t, "port.up -> 0", "port.link_downed -> 2", "check.failing no_active_port -> 1")
	port.SetLink(true)
	port.WaitForState("ACTIVE")
	l.collect(0).Want(t, "port.up -> 1", "check.failing no_active_port -> none")
}

func TestAnEthernetLinkShowsAtOnceAlthoughItsStateIsNotAskedFor(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	usual := startLibrary(t, onlyMLX5)
	slow := startLibrary(t, onlyMLX5, neverSlow)
	wantBoth := func(lines ...string) {
		t.Helper()
		usual.collect(0).Want(t, lines...)
		slow.collect(0).Want(t, lines...)
	}
	wantBoth("port.up -> 1")
	losses := slow.collect(0).Sum("port.carrier.losses")

	port.Set("ieee.a_frame_check_sequence_errors=3 ib.link_downed_counter=1")
	port.SetLink(false)
	port.WaitForState("DOWN")
	port.SetLink(true)
	port.WaitForState("ACTIVE")
	wantBoth("port.up -> 1", lines("port.carrier.losses -> %d", losses+1), "port.phy.crc_errors -> 3", "port.link_downed -> 1")

	port.SetLink(false)
	port.WaitForState("DOWN")
	wantBoth("port.up -> 0", "port.physical_state -> 3")
	port.SetLink(true)
	port.WaitForState("ACTIVE")
	wantBoth("port.up -> 1", "port.physical_state -> 5")

	guest.SetNetdevUp(t, port.Netdev(), false)
	wantBoth("port.up -> 0")
	guest.Sh(t, "ip link set %s name renamed0", port.Netdev())
	wantBoth("port.info renamed0 -> 1")
	port.Start()
	wantBoth("port.up -> 1")
}

func TestSlowIntervalShowsEachLinkOfABondAtOnce(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	card.Bond("bond0", "active-backup")
	l := startLibrary(t, onlyMLX5, neverSlow)
	l.collect(0).Want(t, "port.up -> 1")
	card.Ports[0].SetLink(false)
	l.until("port.member.up", 1)
	l.collect(0).Want(t, "port.up -> 1")
	for _, up := range []bool{false, true} {
		card.Ports[1].SetLink(up)
		state, value := "DOWN", 0
		if up {
			state, value = "ACTIVE", 1
		}
		card.Ports[0].WaitForState(state)
		l.collect(0).Want(t, lines("port.up -> %d", value))
	}
}

// The kernel is real, but the clock is synctest's, so the minutes pass at once.
func TestAnErrorThatMovesCostsItsCommandsUntilItIsQuiet(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand)
	roce := guest.AddPort(t, guest.RoCE)
	guest.WaitUntilQuiet(infiniBand, roce)
	synctest.Test(t, func(t *testing.T) {
		l := startLibrary(t, onlyMLX5, instrument.WithSlowInterval(time.Minute))
		setErrors := func(count int) {
			infiniBand.Set("ib.symbol_error_counter=%d", count)
			// A step of most other errors would make the driver send commands of its own.
			roce.Set("phy_statistics.phy_symbol_errors=%d", count)
		}
		// A count of commands that is not given is that of a slow round.
		collectAfter := func(pause time.Duration, errors, age int, commands ...int) {
			t.Helper()
			time.Sleep(pause)
			infiniBand.ClearCommands()
			roce.ClearCommands()
			l.collect(0).Want(t, lines("port.symbol_error mlx5_0 -> %d", errors), lines("port.phy.pcs_symbol_errors mlx5_1 -> %d", errors),
				lines("reader.age port mlx5_0 -> %d", age))
			for i, port := range []*guest.Function{infiniBand, roce}[:len(commands)] {
				if got := port.Commands(); got.Total() != commands[i] {
					t.Errorf("%s had %d commands, want %d: %v", port.Device(), got.Total(), commands[i], got)
				}
			}
		}
		collectAfter(0, 0, 0)
		setErrors(1)
		collectAfter(20*time.Second, 0, 20, 9, 7)
		collectAfter(40*time.Second, 1, 0)
		setErrors(2)
		collectAfter(20*time.Second, 2, 20, 9+1, 7+43)
		collectAfter(40*time.Second, 2, 0)
		collectAfter(20*time.Second, 2, 20, 9+1, 7+43)
		collectAfter(20*time.Second, 2, 40, 9, 7)
	})
}
