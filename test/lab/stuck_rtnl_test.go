//go:build lab

package lab

import (
	"os/exec"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// The kernel holds the RTNL lock during an ethtool call and during a read of a netdev's speed. If either waits for
// stuck firmware, every change to the host's network waits too, and so does "ip link".

// stuckDeadline is what each collection takes while firmware is stuck.
const stuckDeadline = 400 * time.Millisecond

// startWithStuckDeadline starts the library on the mlx5 devices.
func startWithStuckDeadline(t *testing.T, options ...instrument.Option) *library {
	return startLibrary(t, append(options, instrument.WithDevices("mlx5_*"), instrument.WithReadTimeout(stuckDeadline))...)
}

// awaitPoint collects until there is a point for the query, which on a busy machine can take several deadlines.
func (l *library) awaitPoint(query string) {
	l.t.Helper()
	guest.Until(l.t, "there is "+query, func() bool { return len(l.collect(0).Select(query)) > 0 })
}

// hang stalls commands once the reads that are under way have ended. A stall in the middle of an ethtool call is the
// one case that no collector can avoid.
func hang(target guest.Target, functions ...*guest.Function) {
	guest.WaitUntilQuiet(functions...)
	for _, f := range functions {
		f.Hang(target)
	}
}

// wantRTNLLeftAlone collects until a read is stuck in the function's firmware, and then once more. That must cause no
// ethtool call, and the lock must be free.
func (l *library) wantRTNLLeftAlone(stuck *guest.Function, ethtoolCalls *guest.CallCounter) {
	t := l.t
	t.Helper()
	before := ethtoolCalls.Count()
	guest.Until(t, "a read is stuck", func() bool {
		l.collect(0)
		return stuck.Waiting() > 0
	})
	l.collect(0)
	if calls := ethtoolCalls.Count() - before; calls > 0 {
		t.Errorf("ethtool was called %d times", calls)
	}
	wantRTNLFree(t, stuck)
}

func wantRTNLFree(t *testing.T, stuck *guest.Function) {
	t.Helper()
	answered := make(chan error, 1)
	go func() { answered <- exec.Command("/bin/ip", "link", "show", "lo").Run() }()
	select {
	case err := <-answered:
		guest.Must(t, err)
	case <-time.After(5 * time.Second):
		t.Errorf("ip link hangs; the firmware was asked for %v", stuck.Commands())
	}
}

func TestStuckFirmwareDoesNotHoldRTNL(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	ethtoolCalls := guest.CountCalls(t, "dev_ethtool")

	t.Run("before the first collection", func(t *testing.T) {
		defer port.Release()
		hang(guest.AllCommands, port)
		startWithStuckDeadline(t).wantRTNLLeftAlone(port, ethtoolCalls)
	})

	for _, c := range []struct {
		name    string
		options []instrument.Option
		query   string
	}{
		{"between collections", nil, "port.phy.crc_errors"},
		{"with only ethtool", []instrument.Option{instrument.WithFamilies("ethtool")}, "port.phy.crc_errors"},
		{"with only the speed", []instrument.Option{instrument.WithMetrics("rdma.port.speed")}, "port.speed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer port.Release()
			l := startWithStuckDeadline(t, c.options...)
			l.awaitPoint(c.query)
			hang(guest.AllCommands, port)
			l.wantRTNLLeftAlone(port, ethtoolCalls)
		})
	}

	// The late answer says that the firmware worked a while ago, which is no reason to call ethtool now.
	for _, family := range []string{"*", "ethtool"} {
		t.Run("after a late read of the link, with the families "+family, func(t *testing.T) {
			defer port.Release()
			l := startWithStuckDeadline(t, instrument.WithFamilies(family))
			l.awaitPoint("port.phy.crc_errors")
			if ethtoolCalls.Count() == 0 {
				t.Fatal("the calls of a healthy collection were not counted")
			}
			// The state is asked for only if the netdev shows a change.
			guest.Sh(t, "ip link set dev %s promisc on", port.Netdev())
			hang(guest.PortSpeed, port)
			guest.Until(t, "the read of the link is late", func() bool {
				l.collect(0)
				return port.Waiting() > 0
			})
			port.Release()
			hang(guest.AllCommands, port)
			l.wantRTNLLeftAlone(port, ethtoolCalls)
		})
	}
}

func TestStuckFirmwareOfABondDoesNotHoldRTNL(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	card.Bond("bond0", "active-backup")
	ethtoolCalls := guest.CountCalls(t, "dev_ethtool")
	l := startWithStuckDeadline(t)
	l.awaitPoint("port.phy.crc_errors " + card.Ports[1].Netdev())
	hang(guest.AllCommands, card.Ports...)
	l.wantRTNLLeftAlone(card.Ports[0], ethtoolCalls)
}

// Only the register of the counters is stuck here, so the link's state answers and says nothing against ethtool.
func TestReadThatFailedLateIsNotFollowedByEthtool(t *testing.T) {
	const givenUp = "Will cause a leak of a command resource"
	guest.ExpectKernelMessage(t, "No done completion", givenUp, "Command completion arrived after timeout", "recovered after timeout")
	log := guest.OpenKernelLog(t)
	port := guest.AddPort(t, guest.RoCE, "knob.command_timeout_ms=2000")
	ethtoolCalls := guest.CountCalls(t, "dev_ethtool")
	// With one counter, the read fails as soon as the driver has given up on one command.
	l := startWithStuckDeadline(t, instrument.WithMetrics("rdma.port.symbol_error", "rdma.port.phy.crc_errors"))
	hang(guest.PortCounters, port)
	guest.Until(t, "the driver has given up", func() bool {
		l.collect(0)
		return log.Logged(givenUp)
	})
	l.collect(0)
	l.collect(0)
	if calls := ethtoolCalls.Count(); calls > 0 {
		t.Errorf("ethtool was called %d times", calls)
	}
	wantRTNLFree(t, port)
}
