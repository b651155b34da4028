package series

import "cmp"

// Reading is one raw value of a counter, as the kernel gave it.
type Reading struct {
	Value uint64
	// Scale multiplies what the counter has gained. 0 stands for 1.
	Scale uint64
	Rule  Rule
	// Part tells apart the counters that are added up in one series.
	Part Part

	// Origin and each field of Identity, where they are set, take the place of those of the whole read.
	Identity Identity
	Origin   Origin
}

// Part names one of the counters of a series.
type Part struct {
	Name   string
	Number int
}

// Identity says which thing a counter belongs to. The numbers mean nothing by themselves: only a change matters.
type Identity struct {
	// Object changes when another thing has taken the place of the last one, as after a module was loaded again.
	// The new counter began at zero since the last reading, so all of its value is added.
	Object uint64
	// Registration changes when a driver has registered the same thing anew. Some counters carry on through that
	// and others start again. One that has fallen is taken to have started again, and any other to have carried on.
	Registration uint64
	// Scope changes when the counter has come to cover other things, as a sum does whose CPUs have changed.
	// Its step across that change is no count of events, so nothing is added.
	Scope uint64
}

// or returns the identity with each field that is not set taken from another.
func (i Identity) or(other Identity) Identity {
	return Identity{
		Object:       cmp.Or(i.Object, other.Object),
		Registration: cmp.Or(i.Registration, other.Registration),
		Scope:        cmp.Or(i.Scope, other.Scope),
	}
}

// Origin says where the value of a counter's first reading comes from. Every later reading is compared with the last.
type Origin uint8

const (
	// KernelTotal is all that the kernel has counted, since a time that is not known. A new series starts at that
	// value, unless it counts from zero. To a series that is already running, none of it is added.
	KernelTotal Origin = iota
	// Zero says that the counter was at zero, or did not exist, at the last read. All of it is added.
	Zero
	// Unknown says that the value may hold events that are old, or somebody else's. None of it is added.
	Unknown
)

// Rule says what can make a counter's raw value fall.
type Rule uint8

const (
	// Wide is for counters that do not wrap. A fall is believed once the next reading agrees with it.
	Wide Rule = iota
	// Clearable is for counters that people clear, and whose readings are reliable. A fall is a reset at once.
	Clearable
	// Wraps is for counters of 32 bits that gain less than 2^31 between two readings.
	// A fall, or a larger jump, is believed once the next reading agrees with it, but for a short step across the limit.
	Wraps
	// WrapsOften is for counters of 32 bits that can go most of the way round between two readings.
	// Any value can follow from any other, so a fall is a wrap at once.
	WrapsOften
	// Sum is for a sum of counters that cannot be told apart, and of which one may go away. A fall is never a reset.
	Sum
)
