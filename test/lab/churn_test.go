//go:build lab

package lab

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// In this test devices, CPUs and modules come and go while collections are running. Most others change them between collections.
func TestChangesWhileCollecting(t *testing.T) {
	guest.NewRDS(t, guest.AddressA, guest.AddressB, 0)
	guest.AddPort(t, guest.InfiniBand).Set("vport.received_ib_unicast.packets=5")
	spare := guest.AddCard(t, guest.RoCE, 1)
	spare.Remove()
	l := startLibrary(t, instrument.WithoutDevices("rxe0"), instrument.WithOwners())
	queued := l.points().Sum("rds.send_queued")
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	wantTotals := "port.packets mlx5_0 receive -> 5\n" + lines("rds.send_queued -> %d", queued)
	wantDeltas := "port.packets mlx5_0 receive -> 0\nrds.send_queued -> 0"
	for reader, want := range []string{wantTotals, wantDeltas} {
		readers.Go(func() {
			for ctx.Err() == nil {
				points := l.collect(reader)
				points.Want(t, want, "port.up mlx5_0 -> 1", "reader.up port mlx5_0 -> 1", "reader.errors panic -> none")
				if got := points.Sum("mlx5.out_of_buffer"); got < 0 || got > 100 {
					t.Errorf("out_of_buffer is %d, and each of the few devices had 7", got)
				}
			}
		})
	}
	for round := range 6 {
		spare.PlugIn()
		spare.Ports[0].Set("q1.out_of_buffer=7")
		guest.Sh(t, `rdma dev set mlx5_1 name renamed%d
			echo 0 >/sys/devices/system/cpu/cpu1/online; sleep 0.1; echo 1 >/sys/devices/system/cpu/cpu1/online
			modprobe rtrs_client; rmmod rtrs_client`, round)
		spare.Remove()
	}
	// A few messages are expected, because a device may be removed in the middle of its read.
	if messages := l.log.Take(); len(messages) > 12 {
		t.Errorf("%d messages: %v", len(messages), messages)
	}
}

// The kernel is real, but the clock is synctest's, so the minutes pass at once.
func TestSixMinuteGapUnderDelta(t *testing.T) {
	port := guest.AddPorts(t, guest.InfiniBand, 2)[0]
	synctest.Test(t, func(t *testing.T) {
		port.Set("vport.received_ib_unicast.packets=1000")
		l := startLibrary(t, onlyMLX5, instrument.WithCountFromZero())
		port.Set("vport.received_ib_unicast.packets=1010")
		l.want("port.packets mlx5_0 receive -> 10")
		port.Fail(guest.AllCommands)
		port.Set("vport.received_ib_unicast.packets=9000")
		for _, want := range []string{"10", "10", "10", "10", "10", "none"} {
			time.Sleep(59 * time.Second)
			l.want("port.packets mlx5_0 receive -> "+want, "port.up mlx5_1 -> 1")
		}
		port.Release()
		time.Sleep(4 * time.Minute) // This is the longest back-off, so the files are tried again.
		l.want("port.packets mlx5_0 receive -> 0")
		port.Set("vport.received_ib_unicast.packets=9003")
		l.want("port.packets mlx5_0 receive -> 3")
		l.log.Want(t, "mlx5_0")
	})
}

// TestSoak runs 600 collections, or OTELRDMA_SOAK of them, while devices come and go under ever new names.
// The long form has all metrics and all options.
func TestSoak(t *testing.T) {
	options := []instrument.Option{
		instrument.WithoutDevices("rxe0"), instrument.WithOwners(), instrument.WithSlowInterval(time.Second), instrument.WithPeaks(200 * time.Millisecond),
	}
	collections, err := strconv.Atoi(os.Getenv("OTELRDMA_SOAK"))
	if err == nil {
		guest.NewRDS(t, guest.AddressA, guest.AddressB, 0)
		guest.LoadModules(t, "ib_umad")
		options = append(options, instrument.WithPerCPU(), instrument.WithEBPF(), instrument.WithRDSPeers(), instrument.WithOptics(),
			instrument.WithNeighbors(), instrument.WithUnsafeReads(), instrument.WithCountFromZero())
	} else {
		collections = 600
		options = append(options, instrument.WithMetrics("rdma.port.io*", "rdma.port.up", "rdma.mlx5.out_of_buffer", "rdma.port.pause.frames", "rdma.owner.*", "rdma.reader.up"))
	}
	guest.AddPort(t, guest.InfiniBand)
	card := guest.AddCard(t, guest.RoCE, 1)
	card.Remove()
	l := startLibrary(t, options...)
	var data [2]metricdata.ResourceMetrics
	devices := 0
	life := min(collections/10, 250) // A new device is plugged in once in this many collections.
	// churn makes count collections, and returns what the process is using afterwards.
	churn := func(count int) (descriptors, goroutines int, heap uint64) {
		for range count / life {
			devices++
			card.PlugIn()
			guest.Sh(t, "rdma dev set mlx5_1 name churn%d", devices)
			for i := range life {
				if i == life/4 {
					l.want("sum port.up -> 2")
					card.Remove()
				}
				guest.Must(t, l.readers[i%2].Collect(t.Context(), &data[i%2]))
			}
		}
		time.Sleep(time.Second) // Workers that are about to return must not be counted.
		open, err := os.ReadDir("/proc/self/fd")
		guest.Must(t, err)
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return len(open), runtime.NumGoroutine(), stats.HeapAlloc
	}
	descriptors, goroutines, heap := churn(3 * life)
	laterDescriptors, laterGoroutines, laterHeap := churn(collections)
	t.Logf("%d collections: descriptors %d then %d, goroutines %d then %d, heap %d then %d bytes",
		collections, descriptors, laterDescriptors, goroutines, laterGoroutines, heap, laterHeap)
	// The heap may grow by 15 KiB for each device that came and went, and by 300 KiB in all.
	allowance := uint64(min(15*collections/life, 300)) << 10
	if laterDescriptors > descriptors || laterGoroutines > goroutines || laterHeap > heap+allowance {
		t.Error("something grows")
	}
	// A sample or a read in the background may meet a device while it is being removed, and the model's cable leads to no switch.
	for _, message := range l.log.Take() {
		if !strings.Contains(message.Error(), "churn") && !strings.Contains(message.Error(), "neighbor of mlx5_0") {
			t.Error(message)
		}
	}
}
