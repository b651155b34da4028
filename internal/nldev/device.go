package nldev

import "github.com/otelrdma/otelrdma/internal/netlink"

// Device ties a name to the number that requests use.
type Device struct {
	Name  string `json:"name"`
	Index uint32 `json:"index"`
	// Parent names the device of which this one is a sub-device. Linux has those from 6.11 on.
	Parent string `json:"parent,omitempty"`
}

// Devices lists the devices that the socket's network namespace may see (fill_dev_info in nldev.c).
func (c Conn) Devices() ([]Device, error) {
	var devices []Device
	err := c.ask(commandGet, netlink.Dump, func(reply []byte) error {
		var device Device
		var bad bool
		for a := netlink.Parse(reply, &bad); a.Next(); {
			switch a.Kind {
			case attrDeviceIndex:
				device.Index = uint32(a.Number())
			case attrDeviceName:
				device.Name = string(a.Text())
			case attrParentName:
				device.Parent = string(a.Text())
			}
		}
		devices = append(devices, device)
		return netlink.MalformedIf(bad)
	})
	return devices, err
}

// Port addresses a port.
type Port struct{ Device, Number uint32 }

// Status is a port's state.
type Status struct {
	State         uint8  `json:"state"`
	PhysicalState uint8  `json:"physical_state"`
	Netdev        string `json:"netdev,omitempty"` // only if it is in the socket's network namespace
	// Only an InfiniBand port has these.
	LID        uint32 `json:"lid,omitempty"`
	ManagerLID uint32 `json:"sm_lid,omitempty"`
}

// Status queries the driver once (fill_port_info in nldev.c). If the netdev is still that of last, nothing is allocated.
func (c Conn) Status(port Port, last Status) (Status, error) {
	var status Status
	err := c.ask(commandPortGet, netlink.One, func(reply []byte) error {
		var bad, hasState, hasPhysical bool
		for a := netlink.Parse(reply, &bad); a.Next(); {
			switch a.Kind {
			case attrPortState:
				status.State = uint8(a.Number())
				hasState = true
			case attrPhysState:
				status.PhysicalState = uint8(a.Number())
				hasPhysical = true
			case attrLID:
				status.LID = uint32(a.Number())
			case attrManagerLID:
				status.ManagerLID = uint32(a.Number())
			case attrNetdevName:
				status.Netdev = reuse(last.Netdev, a.Text())
			}
		}
		return netlink.MalformedIf(bad || !hasState || !hasPhysical)
	}, argument{attrDeviceIndex, port.Device}, argument{attrPortIndex, port.Number})
	return status, err
}

// Counter is a named number.
type Counter struct {
	Name  string `json:"name"`
	Value uint64 `json:"value"`
}

// AppendCounter appends a counter. It allocates nothing if the slice held the same name at that place before it was cut back.
func AppendCounter(counters []Counter, name []byte, value uint64) []Counter {
	var last string
	if len(counters) < cap(counters) {
		last = counters[:len(counters)+1][len(counters)].Name
	}
	return append(counters, Counter{Name: reuse(last, name), Value: value})
}

func reuse(last string, name []byte) string {
	if last == string(name) {
		return last
	}
	return string(name)
}

// table says which attributes of a reply hold a list of named numbers.
type table struct{ nest, name, value uint16 }

var (
	counterTable  = table{attrCounters, attrCounterName, attrCounterValue}
	optionalTable = table{attrCounters, attrCounterName, attrOptional}
	resourceTable = table{attrSummary, attrSummaryName, attrSummaryCount}
)

// decode appends the entries that have a value.
func (t table) decode(entries netlink.Attributes, counters []Counter) []Counter {
	for entries.Next() {
		var name []byte
		var value uint64
		var hasValue bool
		for a := entries.Nested(); a.Next(); {
			switch a.Kind {
			case t.name:
				name = a.Text()
			case t.value:
				value = a.Number()
				hasValue = true
			}
		}
		if hasValue && len(name) > 0 {
			counters = AppendCounter(counters, name, value)
		}
	}
	return counters
}

func (c Conn) askTable(command uint16, t table, into []Counter, arguments ...argument) ([]Counter, error) {
	into = into[:0]
	err := c.ask(command, netlink.One, func(reply []byte) error {
		var bad bool
		for a := netlink.Parse(reply, &bad); a.Find(t.nest); {
			into = t.decode(a.Nested(), into)
		}
		return netlink.MalformedIf(bad)
	}, arguments...)
	if err != nil {
		into = into[:0]
	}
	return into, err
}

// Counters returns all enabled hardware counters of a port (stat_get_doit_default_counter in nldev.c).
// The driver refreshes them once, whereas in sysfs it may do so for each file.
func (c Conn) Counters(port Port, into []Counter) ([]Counter, error) {
	return c.askTable(commandStatGet, counterTable, into, argument{attrDeviceIndex, port.Device}, argument{attrPortIndex, port.Number})
}

// Optional returns a port's optional counters, with the value 1 for those that are enabled
// (nldev_stat_get_counter_status_doit in nldev.c). It does not reach the driver.
func (c Conn) Optional(port Port, into []Counter) ([]Counter, error) {
	return c.askTable(commandStatStatus, optionalTable, into, argument{attrDeviceIndex, port.Device}, argument{attrPortIndex, port.Number})
}

// Resources returns how many objects of each type exist on a device (fill_res_info in nldev.c).
func (c Conn) Resources(device uint32, into []Counter) ([]Counter, error) {
	return c.askTable(commandResGet, resourceTable, into, argument{attrDeviceIndex, device})
}
