//go:build lab

package lab

import (
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/test/guest"
)

const peakPeriod = 10 * time.Millisecond

// allocationsDuring returns how often the whole process allocates while the time passes.
func allocationsDuring(pause time.Duration) uint64 {
	var before, after runtime.MemStats
	// A garbage collection that is under way would empty the pools, which the first samples after it fill again.
	runtime.GC()
	time.Sleep(pause)
	runtime.ReadMemStats(&before)
	time.Sleep(pause)
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs
}

// The driver is real, but the clock is synctest's, so that the burst has exactly its length on any machine.
func TestABurstShowsToEveryReaderForTwoCommandsASample(t *testing.T) {
	const lineRate = 200e9 / 8
	port := guest.AddPort(t, guest.InfiniBand)
	guest.WaitUntilQuiet(port)
	synctest.Test(t, func(t *testing.T) {
		l := startLibrary(t, onlyMLX5, instrument.WithPeaks(peakPeriod))
		port.ClearCommands()
		time.Sleep(time.Second + peakPeriod/2)
		for step := range 5 {
			port.Set("vport.received_ib_unicast.octets=%d", (step+1)*lineRate/100)
			time.Sleep(peakPeriod)
		}
		// The runtime allocates a little by itself, but not for each of 200 samples.
		if allocations := allocationsDuring(2 * time.Second); allocations > 20 {
			t.Errorf("%d allocations", allocations)
		}
		const samples = 505
		if diff := gocmp.Diff(times(2*samples, trafficFile), port.Commands()); diff != "" {
			t.Errorf("firmware commands, -want +got:\n%s", diff)
		}

		for _, reader := range []int{0, 1, 0} {
			points := l.collect(reader)
			points.Want(t, lines("port.io.peak receive -> %d", int64(lineRate)), "port.io.peak transmit -> 0")
			// The first sample only sets the base.
			if got := points.One(t, "port.utilization receive"); !slices.Equal(got.Counts, []uint64{samples - 6, 0, 0, 0, 0, 0, 5, 0}) || got.Float != 5 {
				t.Errorf("reader %d has the counts %v and the sum %v", reader, got.Counts, got.Float)
			}
		}
		l.log.Want(t)
	})
}

// No driver of the lab counts bytes among its hardware counters, so this makes the request of such a sample by itself.
func TestASampleThroughNetlinkAllocatesOnlyForItsSocket(t *testing.T) {
	guest.SoftRoCE(t)
	h := host.NewHost(host.NewLive("/"), 0)
	devices, err := nldev.Devices.Ask(h, host.All{})
	guest.Must(t, err)
	var counters []nldev.Counter
	allocations := testing.AllocsPerRun(50, func() {
		counters, err = nldev.PortCounters.AskAgain(h, nldev.Port{Device: devices[0].Index, Number: 1}, counters)
	})
	// The socket cannot stay open, since it would keep ib_core loaded. To open it takes two allocations.
	if allocations > 2 || err != nil || len(counters) == 0 {
		t.Errorf("%v allocations for %d counters: %v", allocations, len(counters), err)
	}

	l := startLibrary(t, instrument.WithDevices("rxe0"), instrument.WithPeaks(peakPeriod))
	l.want("port.io.peak -> none", "reader.up port rxe0 -> 1")
	l.log.Want(t, "peaks of rxe0")
}

func TestASampleThatHangsCostsOneCommandAndItsOwnDevice(t *testing.T) {
	stuck := guest.AddPort(t, guest.RoCE)
	guest.AddPort(t, guest.InfiniBand)
	ethtoolCalls := guest.CountCalls(t, "dev_ethtool")
	// Without the physical layer, only the Ethernet port has a use for ethtool.
	l := startWithStuckDeadline(t, instrument.WithPeaks(5*peakPeriod), instrument.WithoutMetrics("rdma.port.phy.*"))
	l.awaitPoint("port.pause.frames mlx5_0")
	l.until("reader.up port mlx5_0", 1)

	stuck.Hang(guest.AllCommands)
	guest.Until(t, "a sample is stuck", func() bool { return stuck.Waiting() > 0 })
	time.Sleep(stuckDeadline) // Until then it may only be slow, and a collection would not keep away.
	l.wantRTNLLeftAlone(stuck, ethtoolCalls)
	stuck.ClearCommands()
	l.awaitPoint("check.failing unresponsive mlx5_0")
	samples := l.collect(0).Sum("port.utilization.samples mlx5_1")
	guest.Until(t, "the other device is sampled on", func() bool { return l.collect(0).Sum("port.utilization.samples mlx5_1") > samples+10 })
	if commands := stuck.Commands(); commands.Total() > 0 || stuck.Waiting() != 1 {
		t.Errorf("the stuck device was sent %v, and %d commands wait", commands, stuck.Waiting())
	}

	stuck.Release()
	l.awaitPoint("port.io.peak mlx5_0")
}
