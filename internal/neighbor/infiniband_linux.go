package neighbor

import (
	"maps"
	"slices"
	"sync"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/topology"
)

// allowances has an allowance for each port that has been seen. It holds nothing open.
type allowances struct {
	mu     sync.Mutex
	byPort map[portID]*allowance
}

type portID struct {
	device uint64
	number int
}

var kernelAllowances = host.Resource[*allowances]{New: func(*host.Live) *allowances {
	return &allowances{byPort: map[portID]*allowance{}}
}}

// Close implements io.Closer.
func (*allowances) Close() error { return nil }

func allowanceOf(live *host.Live, port Port) (*allowance, error) {
	all, err := kernelAllowances.Of(live)
	if err != nil {
		return nil, err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	id := portID{device: port.DeviceID, number: port.Number}
	if all.byPort[id] == nil {
		all.forgetRemovedDevices(live)
		all.byPort[id] = new(allowance)
	}
	return all.byPort[id], nil
}

func (a *allowances) forgetRemovedDevices(live *host.Live) {
	devices, err := live.List(topology.DeviceClass)
	if err != nil {
		return
	}
	maps.DeleteFunc(a.byPort, func(id portID, _ *allowance) bool {
		return !slices.ContainsFunc(devices, func(device host.Entry) bool { return device.ID == id.device })
	})
}

// ObserveLink tells [OfPort] what a read of the port has shown. It returns at once, and has an effect only on a live host.
func ObserveLink(h *host.Host, port Port, link Link) {
	kernel := h.Kernel()
	if recorder, ok := kernel.(host.Wrapper); ok {
		kernel = recorder.Unwrap()
	}
	live, ok := kernel.(*host.Live)
	if !ok {
		return
	}
	if allowed, err := allowanceOf(live, port); err == nil {
		allowed.observe(link)
	}
}

func askOfPort(live *host.Live, port Port, _ *Neighbor) (*Neighbor, error) {
	allowed, err := allowanceOf(live, port)
	if err != nil {
		return nil, err
	}
	return allowed.ask(func() (*Neighbor, bool, error) {
		device, err := openUmad(live, port)
		if err != nil {
			return nil, false, err
		}
		defer device.close()
		node, err := identifyNode(uint8(port.Number), device.exchange)
		return node, true, err
	})
}
