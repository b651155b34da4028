//go:build lab

package lab

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/readers/mlx5"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestFlowCounters(t *testing.T) {
	guest.Sh(t, "modprobe ib_uverbs")
	hca := guest.LoadHCA(t, 1)
	verbs := guest.OpenVerbs("mlx5_0")
	handle := verbs.Counters(guest.CreateCounters, 0)
	guest.Must(t, verbs.Err)
	defer unix.Close(verbs.FD)
	l := startLibrary(t, instrument.WithFamilies("flow"), instrument.WithReadTimeout(2*time.Second))
	register := func(name string, slots ...instrument.Slot) *instrument.Flow {
		flow, err := l.RegisterFlow(name, slots, mlx5.FlowReader(verbs.FD, handle))
		guest.Must(t, err)
		return flow
	}
	both := []instrument.Slot{instrument.SlotPackets, instrument.SlotBytes}
	flow := register("gradients", both...)
	l.want("mlx5.flow.* -> none", "reader.up flow -> 0")
	l.log.Want(t, "no flow is attached")

	hca.Do("attach 0 1")
	hca.Set(0, "flow_packets 10 flow_bytes 40960")
	for range 2 { // totals are not added up again
		l.want("mlx5.flow.packets gradients -> 10", "mlx5.flow.io gradients -> 40960", "reader.up flow -> 1")
	}

	short := register("short", instrument.SlotPackets)
	l.want("mlx5.flow.* short -> none", "mlx5.flow.packets gradients -> 10")
	l.log.Want(t, "fewer slots")
	guest.Must(t, short.Unregister(t.Context()))

	release := hca.Hang(0, "hang")
	l.want("mlx5.flow.packets gradients -> 10", "reader.up flow -> 0")
	l.log.Want(t, "no answer in time")
	soon, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := flow.Unregister(soon); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Unregister during a read: %v", err)
	}
	l.want("mlx5.flow.* -> none")
	release()
	guest.Must(t, flow.Unregister(t.Context()))

	flow = register("gradients", both...)
	l.want("mlx5.flow.packets -> 10")
	hca.Do("attach 0 0")
	verbs.Counters(guest.DestroyCounters, handle)
	l.want("mlx5.flow.* -> none")
	l.log.Want(t, "destroyed")
	guest.Must(t, flow.Unregister(t.Context()))

	handle = verbs.Counters(guest.CreateCounters, 0)
	guest.Must(t, verbs.Err)
	hca.Do("attach 0 1")
	register("last", both...)
	l.want("mlx5.flow.packets last -> 10")
	hca.Do("attach 0 0")
	hca.Do("remove 0")
	l.want("mlx5.flow.* -> none")
	l.log.Want(t, "the device is gone")
}
