package rdma

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// Port reads one port. It keeps files open until Close, and tries one that keeps failing less and less
// often. Slices that its methods return are valid until the method's next call.
type Port struct {
	device  *Device
	number  int
	dir     string
	address nldev.Port

	standard, extended, hardware counterDir
	standardValues               []Counter
	hardwareValues               []Counter
	replies                      []nldev.Counter
	netlink                      host.Backoff
	netlinkWorked                bool

	link link
}

// Port returns a new reader of one of the device's ports. It reads nothing yet.
func (d *Device) Port(number int) *Port {
	p := &Port{device: d, number: number, dir: d.dir + "/ports/" + strconv.Itoa(number), address: nldev.Port{Device: d.index, Number: uint32(number)}}
	dir := func(name string) counterDir {
		return counterDir{host: d.host, path: p.dir + "/" + name, settled: d.settled()}
	}
	p.standard, p.extended, p.hardware = dir("counters"), dir("counters_ext"), dir("hw_counters")
	return p
}

// Close gives back the files that the port keeps open.
func (p *Port) Close() {
	p.standard.close()
	p.extended.close()
	p.hardware.close()
	p.link.close()
}

func (p *Port) subject(what string) string {
	return fmt.Sprintf("%s of %s port %d", what, p.device.Name(), p.number)
}

// extendedNames gives the standard name of each file in counters_ext, which old vendor drivers have.
var extendedNames = map[string]string{
	"port_xmit_data_64":           "port_xmit_data",
	"port_rcv_data_64":            "port_rcv_data",
	"port_xmit_packets_64":        "port_xmit_packets",
	"port_rcv_packets_64":         "port_rcv_packets",
	"port_unicast_xmit_packets":   "unicast_xmit_packets",
	"port_unicast_rcv_packets":    "unicast_rcv_packets",
	"port_multicast_xmit_packets": "multicast_xmit_packets",
	"port_multicast_rcv_packets":  "multicast_rcv_packets",
}

func standardName(extended string) string {
	if name, ok := extendedNames[extended]; ok {
		return name
	}
	return extended
}

// Counters reads the standard counters that want accepts, or all if it is nil. Each costs the firmware one command.
// A file in counters_ext takes the place and the name of its narrower twin in counters.
// port_xmit_data and port_rcv_data count units of four bytes, whatever the link's width.
func (p *Port) Counters(want func(name string) bool) ([]Counter, error) {
	standardErr, extendedErr := p.standard.list(), p.extended.list()
	if standardErr != nil && (!fault.IsAbsent(standardErr) || extendedErr != nil) {
		return nil, standardErr
	}
	if extendedErr != nil && !fault.IsAbsent(extendedErr) {
		return nil, extendedErr
	}
	values, extendedErr := p.extended.read(p.standardValues[:0], func(name string) bool { return want == nil || want(standardName(name)) })
	for i := range values {
		values[i].Name = standardName(values[i].Name)
	}
	p.standardValues, standardErr = p.standard.read(values, func(name string) bool { return (want == nil || want(name)) && !p.isExtended(name) })
	return p.standardValues, errors.Join(extendedErr, standardErr)
}

func (p *Port) isExtended(name string) bool {
	return slices.ContainsFunc(p.extended.names, func(extended string) bool { return standardName(extended) == name })
}

var widths = map[string]int{
	"local_link_integrity_errors": 4, "excessive_buffer_overrun_errors": 4,
	"link_error_recovery": 8, "link_downed": 8, "port_xmit_constraint_errors": 8, "port_rcv_constraint_errors": 8,
	"symbol_error": 16, "port_rcv_errors": 16, "port_rcv_remote_physical_errors": 16,
	"port_rcv_switch_relay_errors": 16, "port_xmit_discards": 16, "VL15_dropped": 16,
	"port_xmit_wait": 32, "port_xmit_data": 32, "port_rcv_data": 32, "port_xmit_packets": 32, "port_rcv_packets": 32,
}

// Saturated reports whether a value that Counters returned is stuck at its maximum. Narrow counters do not wrap.
func (p *Port) Saturated(counter Counter) bool {
	if counter.Value&(counter.Value+1) != 0 || counter.Value == 0 { // not all ones
		return false
	}
	width, narrow := widths[counter.Name]
	if !narrow || counter.Value != 1<<width-1 || p.isExtended(counter.Name) {
		return false
	}
	// Where the unicast counters exist, data and packets have 64 bits.
	return width < 32 || counter.Name == "port_xmit_wait" || !slices.Contains(p.standard.names, "unicast_rcv_packets")
}

// HardwareCounters reads the driver's own counters, enabled optional ones too, with one netlink request.
// Where netlink cannot serve it reads the files that want accepts, or all if it is nil.
// Neither says whether a value only grows, or how wide it is.
func (p *Port) HardwareCounters(want func(name string) bool) ([]Counter, error) {
	var netlinkErr error
	if p.device.hasIndex {
		if netlinkErr = p.netlink.Waiting(); netlinkErr == nil {
			var err error
			if p.replies, err = p.device.host.Kernel().PortCounters(p.address, p.replies); err == nil {
				p.netlink.Succeeded()
				p.netlinkWorked = true
				p.hardwareValues = convert(p.hardwareValues, p.replies)
				return p.hardwareValues, nil
			}
			netlinkErr = p.netlink.Failed(fault.Wrap(p.subject("hardware counters"), err))
		}
		if p.netlinkWorked && !errors.Is(netlinkErr, syscall.EMSGSIZE) {
			return nil, netlinkErr // the driver has failed, and would again for every file
		}
	}
	// An old kernel, a port without counters and a failing driver all give EINVAL. The files tell them apart.
	err := p.hardware.list()
	if err == nil {
		p.hardwareValues, err = p.hardware.read(p.hardwareValues[:0], want)
		return p.hardwareValues, err
	}
	return nil, err
}

// OptionalCounters names the hardware counters that HardwareCounters returns only once an
// administrator has enabled them. It needs netlink and Linux 5.16.
func (p *Port) OptionalCounters() ([]string, error) {
	if !p.device.hasIndex {
		return nil, p.device.netlinkErr
	}
	counters, err := p.device.host.Kernel().OptionalCounters(p.address)
	if err != nil && !errors.Is(err, syscall.EINVAL) {
		return nil, fault.Wrap(p.subject("optional counters"), err)
	}
	return counterNames(counters), nil
}

// hardwareCounterNames asks the driver only if it may and a container's sysfs hides the files.
func (p *Port) hardwareCounterNames(mayAskDriver bool) []string {
	if p.hardware.list() == nil || !p.device.hasIndex || !mayAskDriver {
		return p.hardware.names
	}
	counters, _ := p.device.host.Kernel().PortCounters(p.address, nil)
	return counterNames(counters)
}

func (p *Port) hasCounterDirs() bool { return p.standard.list() == nil || p.hardware.list() == nil }

func counterNames(counters []nldev.Counter) []string {
	names := make([]string, len(counters))
	for i, counter := range counters {
		names[i] = counter.Name
	}
	return names
}
