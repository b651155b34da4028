package instrument_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

var packets = []instrument.Slot{instrument.SlotPackets}

func reading(values ...uint64) func([]uint64) error {
	return func(dst []uint64) error {
		copy(dst, values)
		return nil
	}
}

func register(t *testing.T, rdma *instrument.Instrumentation, name string, read func([]uint64) error) *instrument.Flow {
	t.Helper()
	flow, err := rdma.RegisterFlow(name, packets, read)
	testkit.Must(t, err)
	return flow
}

func TestBadFlowsAreRefused(t *testing.T) {
	rdma := start(t, []reader{cumulative()})
	register(t, rdma, "taken", reading(1))
	refused := func(want, name string, slots []instrument.Slot, read func([]uint64) error) {
		if _, err := rdma.RegisterFlow(name, slots, read); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("in use", "taken", packets, reading())
	refused("needs a name", "", packets, reading())
	refused("one slot", "a", nil, reading())
	refused("a function", "a", packets, nil)
	refused("slot 1 is neither", "a", []instrument.Slot{0, 7}, reading())
	testkit.Must(t, rdma.Shutdown(t.Context()))
	refused("shut down", "a", packets, reading())
}

func TestOneFlowCostsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := cumulative()
		log := new(testkit.Log)
		released := make(chan struct{})
		rdma := start(t, []reader{r}, instrument.WithErrorHandler(log.Handle))
		_, err := rdma.RegisterFlow("good", []instrument.Slot{instrument.SlotBytes, instrument.SlotPackets, instrument.SlotBytes}, reading(100, 2, 50))
		testkit.Must(t, err)
		register(t, rdma, "panics", func([]uint64) error { panic("oops") })
		register(t, rdma, "exits", func([]uint64) error {
			runtime.Goexit()
			return nil
		})
		hangs := register(t, rdma, "hangs", func([]uint64) error {
			<-released
			return nil
		})
		for range 2 {
			r.points(t).Want(t, "mlx5.flow.io -> 150", "mlx5.flow.packets -> 2", "reader.up flow -> 0")
		}
		log.Want(t, "oops")

		soon, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := hangs.Unregister(soon); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Unregister during a read: %v", err)
		}
		if _, err := rdma.RegisterFlow("hangs", packets, reading()); err == nil {
			t.Error("the name is free while the read still runs")
		}
		close(released)
		testkit.Must(t, hangs.Unregister(t.Context()))
		testkit.Must(t, hangs.Unregister(soon))
		// A collection does not wait for a stuck read, even one that is just returning.
		synctest.Wait()
		register(t, rdma, "hangs", reading(9))
		r.points(t).Want(t, "mlx5.flow.packets hangs -> 9")
	})
}

func TestFlowUnderDelta(t *testing.T) {
	r := delta()
	rdma := start(t, []reader{r}, instrument.WithCountFromZero())
	total := []uint64{1000}
	flow := register(t, rdma, "a", reading(total...))
	total[0] = 1007
	r.points(t).Want(t, "mlx5.flow.packets -> 7")

	testkit.Must(t, flow.Unregister(t.Context()))
	total[0] = 2
	register(t, rdma, "a", reading(total...))
	total[0] = 5
	r.points(t).Want(t, "mlx5.flow.packets -> 3")
}
