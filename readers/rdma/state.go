package rdma

// These are the values of [Status.State], from enum ib_port_state in include/rdma/ib_verbs.h.
const (
	StateNop         = 0 // The driver has set no state.
	StateDown        = 1 // There is no link.
	StateInit        = 2 // There is a link, but no subnet manager has configured the port.
	StateArmed       = 3 // The port is configured, and about to become active.
	StateActive      = 4 // This is the only state in which a port carries traffic.
	StateActiveDefer = 5 // The port was active, and its link is recovering from an error.
)

// These are the values of [Status.PhysicalState], from enum ib_port_phys_state in include/rdma/ib_verbs.h.
const (
	PhysicalStateSleep         = 1 // The port waits to be woken by the other end.
	PhysicalStatePolling       = 2 // The port is looking for the other end.
	PhysicalStateDisabled      = 3 // The port has been switched off.
	PhysicalStateTraining      = 4 // The two ends are agreeing on a speed and a width.
	PhysicalStateLinkUp        = 5 // The link works.
	PhysicalStateErrorRecovery = 6 // The link is being trained again after an error.
	PhysicalStatePhyTest       = 7 // The physical layer is being tested.
)

// StateUnknown stands for a state or a physical state that could not be read. It is not a value of the kernel's.
const StateUnknown = -1
