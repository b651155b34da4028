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

// RegisterFlow exports a flow counters object of this process, under a name that no other registered flow has.
// Slots of the same kind are added up. A name is free again after [Flow.Unregister], and what the next flow of that
// name counts goes to the same series, or to a new one if that has ended meanwhile.
//
// read fills dst, which has one element for each slot, with running totals. mlx5.FlowReader makes such a function.
// It is called at each collection and by [Flow.Unregister], and with [WithCountFromZero] also by RegisterFlow itself.
// It never runs twice at once. If it fails, panics or hangs, that costs this flow only. If the filters leave out
// the family flow, it is never called.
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
		metrics[i] = slotMetrics[slot]
		if metrics[i] == "" {
			return nil, fmt.Errorf("slot %d is neither SlotPackets nor SlotBytes", i)
		}
	}
	return registry.Register(name, metrics, read)
}

// Unregister waits for a read in flight, takes a last reading, and ends the flow's series. Each of the provider's
// readers gets that reading with its next collection that has room for it under [WithMaxSeries], so there is no need to
// flush first. The caller must not hold a lock that the read function takes.
//
// Only nil means that the read function will not run again, and that the counters may be destroyed. The only error
// is that of ctx; after it, call Unregister again. If the last reading fails, that goes to the error handler.
// No reading is taken if ctx has already ended, or after [Instrumentation.Shutdown].
func (f *Flow) Unregister(ctx context.Context) error { return f.flow.Unregister(ctx) }
