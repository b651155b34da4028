package nldev

import "sync/atomic"

// unknownState follows the last value of enum ib_qp_state in include/rdma/ib_verbs.h, which is IB_QPS_ERR.
const unknownState = 7

// StateCounts says how many queue pairs are in each state, by the values of enum ib_qp_state.
// The last entry is for any other value.
type StateCounts [unknownState + 1]uint64

// StatesHandle is embedded in rdma.Device. It lets this module have the states that came with the device's last
// list of holdings, without an addition to the public types and without asking the driver a second time.
type StatesHandle struct {
	last atomic.Pointer[[]StateCounts]
}

func (h *StatesHandle) states() *StatesHandle { return h }

// PublicDevice is *rdma.Device, which this package cannot import.
type PublicDevice interface{ states() *StatesHandle }

// KeepStates stores the states of the holdings for [LastStates].
func KeepStates(device PublicDevice, holdings []Holding) {
	states := make([]StateCounts, len(holdings))
	for i, holding := range holdings {
		states[i] = holding.States
	}
	device.states().last.Store(&states)
}

// LastStates has an entry for each of the holdings that the device's method Owners last returned, in the same order.
func LastStates(device PublicDevice) []StateCounts {
	if states := device.states().last.Load(); states != nil {
		return *states
	}
	return nil
}
