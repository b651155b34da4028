package nldev

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Key names a port in a recording.
func (p Port) Key() string { return fmt.Sprintf("%d/%d", p.Device, p.Number) }

var harmlessErrors = []error{netlink.ErrMalformed, errDumpTooLong, errEntryTooLarge}

// Devices lists the devices that the network namespace may see.
var Devices = host.Declare(host.Declaration[host.All, []Device]{
	Live:      overNetlink(func(c Conn, _ host.All, _ []Device) ([]Device, error) { return c.Devices() }),
	Section:   "devices",
	Key:       host.All.Key,
	RedactKey: redact.Keep,
	RedactAnswer: func(names *redact.Names, _ string, devices []Device) []Device {
		return redact.Each(devices, func(d Device) Device {
			return Device{Name: redact.Device(names, d.Name), Index: d.Index, Parent: redact.Device(names, d.Parent)}
		})
	},
	HarmlessErrors: harmlessErrors,
})

// PortStatus asks for a port's state; see [Conn.Status].
var PortStatus = host.Declare(host.Declaration[Port, Status]{
	Live:      overNetlink(Conn.Status),
	Section:   "port_status",
	Key:       Port.Key,
	RedactKey: redact.Keep,
	RedactAnswer: func(names *redact.Names, _ string, s Status) Status {
		return Status{State: s.State, PhysicalState: s.PhysicalState, Netdev: redact.Netdev(names, s.Netdev), LID: s.LID, ManagerLID: s.ManagerLID}
	},
	HarmlessErrors: harmlessErrors,
})

// PortCounters asks for a port's hardware counters; see [Conn.Counters].
var PortCounters = declarePortCounters("port_counters", Conn.Counters)

// OptionalCounters asks which of a port's counters can be switched on; see [Conn.Optional].
var OptionalCounters = declarePortCounters("optional_counters", Conn.Optional)

func declarePortCounters(section string, request func(Conn, Port, []Counter) ([]Counter, error)) *host.Question[Port, []Counter] {
	return host.Declare(host.Declaration[Port, []Counter]{
		Live:           overNetlink(request),
		Section:        section,
		Key:            Port.Key,
		RedactKey:      redact.Keep,
		RedactAnswer:   KeepCounters,
		HarmlessErrors: harmlessErrors,
	})
}

// Resources asks how many objects the device with an index has; see [Conn.Resources].
var Resources = host.Declare(host.Declaration[uint32, []Counter]{
	Live:           overNetlink(Conn.Resources),
	Section:        "resources",
	Key:            host.NumberKey[uint32],
	RedactKey:      redact.Number,
	RedactAnswer:   KeepCounters,
	HarmlessErrors: harmlessErrors,
})

// Owners asks who holds the objects of the device with an index; see [Conn.Ownership].
var Owners = host.Declare(host.Declaration[uint32, Ownership]{
	Live:           overNetlink(func(c Conn, device uint32, _ Ownership) (Ownership, error) { return c.Ownership(device) }),
	Section:        "ownership",
	Key:            host.NumberKey[uint32],
	RedactKey:      redact.Number,
	RedactAnswer:   keepOwnership,
	HarmlessErrors: harmlessErrors,
})

// CounterSets asks for the counter sets of the device with an index; see [Conn.CounterSets].
var CounterSets = host.Declare(host.Declaration[uint32, Ownership]{
	Live:           overNetlink(func(c Conn, device uint32, _ Ownership) (Ownership, error) { return c.CounterSets(device) }),
	Section:        "counter_sets",
	Key:            host.NumberKey[uint32],
	Fallback:       Owners,
	RedactKey:      redact.Number,
	RedactAnswer:   keepOwnership,
	HarmlessErrors: harmlessErrors,
})

// KeepCounters declares a list of counters harmless, as their names are the driver's.
func KeepCounters(_ *redact.Names, _ string, counters []Counter) []Counter {
	return redact.Each(counters, func(c Counter) Counter { return Counter{Name: c.Name, Value: c.Value} })
}

// keepOwnership keeps process ids and the names of kernel modules. The names of processes come from another question.
func keepOwnership(names *redact.Names, key string, ownership Ownership) Ownership {
	owner := func(o Owner) Owner { return Owner{PID: o.PID, Module: o.Module} }
	return Ownership{
		Holdings: redact.Each(ownership.Holdings, func(h Holding) Holding {
			return Holding{Owner: owner(h.Owner), Type: h.Type, Port: h.Port, Count: h.Count, Bytes: h.Bytes, States: h.States}
		}),
		Sets: redact.Each(ownership.Sets, func(s CounterSet) CounterSet {
			return CounterSet{ID: s.ID, Port: s.Port, Owner: owner(s.Owner), QPType: s.QPType, Counters: KeepCounters(names, key, s.Counters)}
		}),
		SetTooLarge:  ownership.SetTooLarge,
		QueryFailure: ownership.QueryFailure,
	}
}
