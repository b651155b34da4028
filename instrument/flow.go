package instrument

import (
	"context"
	"errors"
	"fmt"

	"github.com/otelrdma/otelrdma/internal/family/flow"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/semconv"
)

// Slot says what one slot of a flow counters object counts. The values are those of libibverbs.
type Slot int

// The kinds of slot.
const (
	SlotPackets Slot = iota // IBV_COUNTER_PACKETS
	SlotBytes               // IBV_COUNTER_BYTES
)

var slotMetrics = map[Slot]string{SlotPackets: semconv.FlowPackets, SlotBytes: semconv.FlowIO}

// Flow is a registered flow counters object.
type Flow struct{ flow *flow.Flow }

// RegisterFlow exports a flow counters object of this process under a name that no other has.
// Slots of the same kind are added up.
//
// read fills dst, which has one element for each slot, with running totals; mlx5.FlowReader makes such a
// function. It is called at each collection, never twice at once, and with [WithCountFromZero] once by
// RegisterFlow itself. If it fails, panics or hangs, that costs this flow only. If the filters leave
// out the family flow, it is never called.
func (i *Instrumentation) RegisterFlow(name string, slots []Slot, read func(dst []uint64) error) (*Flow, error) {
	registered, err := registerFlow(observe.Of(i).Flows(), name, slots, read)
	if err != nil {
		return nil, fmt.Errorf("otelrdma: flow %q: %w", name, err)
	}
	return &Flow{registered}, nil
}

func registerFlow(registry *flow.Registry, name string, slots []Slot, read func([]uint64) error) (*flow.Flow, error) {
	if name == "" || len(slots) == 0 || read == nil {
		return nil, errors.New("it needs a name, at least one slot and a function")
	}
	metrics := make([]string, len(slots))
	for i, slot := range slots {
		if metrics[i] = slotMetrics[slot]; metrics[i] == "" {
			return nil, fmt.Errorf("slot %d is neither SlotPackets nor SlotBytes", i)
		}
	}
	return registry.Register(name, metrics, read)
}

// Unregister ends the flow's series and waits for a read in flight. Only nil means that the read function
// will not run again and the counters may be destroyed; after an error, call it again.
func (f *Flow) Unregister(ctx context.Context) error { return f.flow.Unregister(ctx) }
