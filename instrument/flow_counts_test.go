package instrument_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// flowCounter stands for a counters object with one slot.
type flowCounter struct {
	atomic.Uint64
	reads atomic.Int64
}

func (c *flowCounter) read(dst []uint64) error {
	c.reads.Add(1)
	dst[0] = c.Load()
	return nil
}

// runShortFlow registers a flow, lets it count, and unregisters it.
func runShortFlow(t *testing.T, rdma *instrument.Instrumentation, name string, count uint64) {
	t.Helper()
	counter := new(flowCounter)
	flow := register(t, rdma, name, counter.read)
	counter.Add(count)
	testkit.Must(t, flow.Unregister(t.Context()))
}

func TestFlowThatIsResetLosesNothing(t *testing.T) {
	r := delta()
	rdma := start(t, []reader{r}, instrument.WithCountFromZero())
	counter := new(flowCounter)
	counter.Store(100)
	register(t, rdma, "a", counter.read)
	counter.Store(1000)
	r.points(t).Want(t, "mlx5.flow.packets -> 900")
	counter.Store(150)
	r.points(t).Want(t, "mlx5.flow.packets -> 150")
}

func TestFlowOfAllOnesIsHeld(t *testing.T) {
	r := cumulative()
	log := new(testkit.Log)
	rdma := start(t, []reader{r}, instrument.WithErrorHandler(log.Handle))
	counter := new(flowCounter)
	register(t, rdma, "a", counter.read)
	counter.Store(10)
	r.points(t).Want(t, "mlx5.flow.packets -> 10")
	counter.Store(math.MaxUint64)
	r.points(t).Want(t, "mlx5.flow.packets -> 10", "reader.errors malformed -> 1")
	log.Want(t, "all ones")
	counter.Store(12)
	r.points(t).Want(t, "mlx5.flow.packets -> 12")
}

func TestEveryReaderGetsTheLastReadingOnce(t *testing.T) {
	fast, total, late := delta(), cumulative(), delta()
	rdma := start(t, []reader{fast, total, late}, instrument.WithCountFromZero())
	counter := new(flowCounter)
	flow := register(t, rdma, "a", counter.read)
	counter.Add(1000)
	fast.points(t).Want(t, "mlx5.flow.packets -> 1000")
	total.points(t).Want(t, "mlx5.flow.packets -> 1000")

	counter.Add(5000)
	testkit.Must(t, flow.Unregister(t.Context()))
	reads := counter.reads.Load()
	fast.points(t).Want(t, "mlx5.flow.packets a -> 5000")
	fast.points(t).Want(t, "mlx5.flow.packets -> none")
	total.points(t).Want(t, "mlx5.flow.packets a -> 6000")
	total.points(t).Want(t, "mlx5.flow.packets -> none")
	late.points(t).Want(t, "mlx5.flow.packets a -> 6000")
	late.points(t).Want(t, "mlx5.flow.packets -> none")

	testkit.Must(t, flow.Unregister(t.Context()))
	if extra := counter.reads.Load() - reads; extra != 0 {
		t.Errorf("the function ran %d times after Unregister had returned nil", extra)
	}
}

func TestNameRegisteredAgainAtOnce(t *testing.T) {
	fast, total := delta(), cumulative()
	rdma := start(t, []reader{fast, total}, instrument.WithCountFromZero())
	runShortFlow(t, rdma, "a", 100)
	runShortFlow(t, rdma, "a", 20)
	fast.points(t).Want(t, "mlx5.flow.packets -> 120")
	fast.points(t).Want(t, "mlx5.flow.packets -> none")
	total.points(t).Want(t, "mlx5.flow.packets -> 120")

	runShortFlow(t, rdma, "a", 3)
	register(t, rdma, "a", func([]uint64) error { return errors.New("not attached yet") })
	fast.points(t).Want(t, "mlx5.flow.packets -> 3")
	total.points(t).Want(t, "mlx5.flow.packets -> 123")
}

func TestFlowsEndWhileReadersCollect(t *testing.T) {
	readers := []reader{delta(), delta()}
	rdma := start(t, readers, instrument.WithFamilies("flow"), instrument.WithCountFromZero())
	var sums [2]int64
	var done atomic.Bool
	var collecting sync.WaitGroup
	for i, r := range readers {
		collecting.Go(func() {
			for !done.Load() {
				sums[i] += r.points(t).Sum("mlx5.flow.packets")
			}
		})
	}
	const flows = 2000
	for i := range flows {
		runShortFlow(t, rdma, fmt.Sprint(i%5), 3)
	}
	done.Store(true)
	collecting.Wait()
	for i, r := range readers {
		sums[i] += r.points(t).Sum("mlx5.flow.packets")
		if sums[i] != 3*flows {
			t.Errorf("reader %d got %d packets, want %d", i, sums[i], 3*flows)
		}
	}
}

func TestFlowThatRecoversStartsAtItsOwnValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := cumulative()
		rdma := start(t, []reader{r}, instrument.WithErrorHandler(func(error) {}))
		var failure error
		counter := new(flowCounter)
		register(t, rdma, "a", func(dst []uint64) error { return errors.Join(failure, counter.read(dst)) })
		counter.Store(1000)
		r.points(t).Want(t, "mlx5.flow.packets -> 1000")
		failure = errors.New("refused")
		time.Sleep(time.Hour)
		r.points(t).Want(t, "mlx5.flow.packets -> none")
		failure = nil
		counter.Store(1200)
		r.points(t).Want(t, "mlx5.flow.packets -> 1200")
	})
}

func TestLastReadingThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := delta()
		rdma := start(t, []reader{r})
		released := make(chan struct{})
		flow := register(t, rdma, "a", func(dst []uint64) error {
			<-released
			dst[0] = 7
			return nil
		})
		soon, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := flow.Unregister(soon); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Unregister: %v", err)
		}
		close(released)
		testkit.Must(t, flow.Unregister(t.Context()))
		r.points(t).Want(t, "mlx5.flow.packets -> 7")
	})
}

func TestLastReadingThatFailsIsReported(t *testing.T) {
	log := new(testkit.Log)
	rdma := start(t, []reader{delta()}, instrument.WithErrorHandler(log.Handle))
	for want, read := range map[string]func([]uint64) error{
		"refused": func([]uint64) error { return errors.New("refused") },
		"oops":    func([]uint64) error { panic("oops") },
		"did not return": func([]uint64) error {
			runtime.Goexit()
			return nil
		},
	} {
		testkit.Must(t, register(t, rdma, "a", read).Unregister(t.Context()))
		log.Want(t, want)
	}
}

func TestNoLastReadingThatNobodyCouldUse(t *testing.T) {
	counter := new(flowCounter)
	filtered := start(t, []reader{delta()}, instrument.WithoutFamilies("flow"))
	testkit.Must(t, register(t, filtered, "a", counter.read).Unregister(t.Context()))

	rdma := start(t, []reader{delta()})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	hurried := register(t, rdma, "a", counter.read)
	testkit.Must(t, hurried.Unregister(ended))
	testkit.Must(t, hurried.Unregister(t.Context()))

	late := register(t, rdma, "b", counter.read)
	testkit.Must(t, rdma.Shutdown(t.Context()))
	testkit.Must(t, late.Unregister(t.Context()))
	if reads := counter.reads.Load(); reads != 0 {
		t.Errorf("the function ran %d times", reads)
	}
}

func TestLastReadingsWaitForRoom(t *testing.T) {
	r := delta()
	log := new(testkit.Log)
	rdma := start(t, []reader{r}, instrument.WithFamilies("flow"), instrument.WithErrorHandler(log.Handle))
	register(t, rdma, "steady", reading(0))
	for i := range 3000 {
		runShortFlow(t, rdma, fmt.Sprint(i), 1)
	}
	r.points(t).Want(t, "mlx5.flow.packets -> 1999 points", "sum mlx5.flow.packets -> 1998", "mlx5.flow.packets overflow=true -> none")
	r.points(t).Want(t, "sum mlx5.flow.packets -> 1002")
	log.Want(t, "leaves no room")
	r.points(t).Want(t, "mlx5.flow.packets -> 0")
}

func TestFlowsThatNobodyCollectsTakeBoundedMemory(t *testing.T) {
	log := new(testkit.Log)
	rdma := start(t, []reader{delta()}, instrument.WithErrorHandler(log.Handle))
	heapAfter := func(first, count int) int64 {
		for i := range count {
			runShortFlow(t, rdma, fmt.Sprint(first+i), 1)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(0, 15_000)
	if growth := heapAfter(15_000, 30_000) - before; growth > 1<<20 {
		t.Errorf("the heap grew by %d bytes", growth)
	}
	log.Want(t, "before every reader had collected")
}

func TestFlowThatDipsCountsNothingTwice(t *testing.T) {
	r := cumulative()
	total := []uint64{0}
	register(t, start(t, []reader{r}), "a", reading(total...))
	for _, step := range [][2]uint64{{5000, 5000}, {4999, 5000}, {5030, 5030}} {
		total[0] = step[0]
		r.points(t).Want(t, fmt.Sprint("mlx5.flow.packets -> ", step[1]))
	}
}

func TestFlowWhoseBaselineFails(t *testing.T) {
	// EINVAL says that the counters are not attached yet, so they start at zero. Any other error says nothing of their past.
	for failure, want := range map[error]string{syscall.EINVAL: "1000", syscall.EIO: "0"} {
		r := delta()
		register(t, start(t, []reader{r}, instrument.WithCountFromZero()), "a", func(dst []uint64) error {
			err := failure
			failure = nil
			dst[0] = 1000
			return err
		})
		r.points(t).Want(t, "mlx5.flow.packets -> "+want)
	}
}

func TestManyHungFlowsDoNotHoldUpAPort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := cumulative()
		rdma := start(t, []reader{r}, instrument.WithRoot(rootWith(t, "5")), instrument.WithErrorHandler(func(error) {}))
		released := make(chan struct{})
		defer close(released)
		for i := range 400 {
			register(t, rdma, fmt.Sprint(i), func([]uint64) error {
				<-released
				return nil
			})
		}
		r.points(t).Want(t, "port.symbol_error -> 5")
	})
}
