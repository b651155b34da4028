package rdma

import (
	"errors"
	"fmt"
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

// Port returns a new reader of one of the device's ports. It reads nothing yet, so if there is no such port, only its
// methods say so. [Device.OpenPort] checks first. The caller must close the port.
func (d *Device) Port(number int) *Port {
	dir := d.dir + "/ports/" + strconv.Itoa(number)
	counters := func(name string) counterDir {
		return counterDir{host: d.host, path: dir + "/" + name, settled: d.settled()}
	}
	return &Port{
		device:   d,
		number:   number,
		dir:      dir,
		address:  nldev.Port{Device: d.index, Number: uint32(number)},
		standard: counters("counters"),
		extended: counters("counters_ext"),
		hardware: counters("hw_counters"),
	}
}

// Close closes the files that the port keeps open.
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
// A file in counters_ext takes the place and the name of the narrower one in counters.
// port_xmit_data and port_rcv_data count units of four bytes, whatever the link's width.
func (p *Port) Counters(want func(name string) bool) ([]Counter, error) {
	standardErr := p.standard.list()
	extendedErr := p.extended.list()
	if standardErr != nil && !fault.IsAbsent(standardErr) {
		return nil, standardErr
	}
	if extendedErr != nil && !fault.IsAbsent(extendedErr) {
		return nil, extendedErr
	}
	if standardErr != nil && extendedErr != nil {
		return nil, standardErr
	}
	wanted := func(name string) bool { return want == nil || want(name) }
	values, extendedErr := p.extended.read(p.standardValues[:0], func(name string) bool { return wanted(standardName(name)) })
	for i := range values {
		values[i].Name = standardName(values[i].Name)
	}
	p.standardValues, standardErr = p.standard.read(values, func(name string) bool { return wanted(name) && !p.isExtended(name) })
	return p.standardValues, errors.Join(extendedErr, standardErr)
}

// isExtended reports whether counters_ext has the counter with this standard name.
func (p *Port) isExtended(name string) bool {
	if len(p.extended.names) == 0 {
		return false
	}
	for extended, standard := range extendedNames {
		if standard == name && p.extended.has[extended] {
			return true
		}
	}
	return p.extended.has[name]
}

// widths has the number of bits of each standard counter, from the PORT_PMA_ATTR lines of drivers/infiniband/core/sysfs.c.
var widths = map[string]int{
	"local_link_integrity_errors": 4, "excessive_buffer_overrun_errors": 4,
	"link_error_recovery": 8, "link_downed": 8, "port_xmit_constraint_errors": 8, "port_rcv_constraint_errors": 8,
	"symbol_error": 16, "port_rcv_errors": 16, "port_rcv_remote_physical_errors": 16,
	"port_rcv_switch_relay_errors": 16, "port_xmit_discards": 16, "VL15_dropped": 16,
	"port_xmit_wait": 32, "port_xmit_data": 32, "port_rcv_data": 32, "port_xmit_packets": 32, "port_rcv_packets": 32,
}

// Saturated reports whether a value that Counters returned is stuck at its maximum. Narrow counters do not wrap.
func (p *Port) Saturated(counter Counter) bool {
	// This test is cheap, and spares nearly all values the look-up below.
	allOnes := counter.Value != 0 && counter.Value&(counter.Value+1) == 0
	if !allOnes {
		return false
	}
	width, narrow := widths[counter.Name]
	if !narrow || counter.Value != 1<<width-1 || p.isExtended(counter.Name) {
		return false
	}
	// Where the unicast counters exist, data and packets have 64 bits.
	return width < 32 || counter.Name == "port_xmit_wait" || !p.standard.has["unicast_rcv_packets"]
}

// HardwareCounters reads the driver's own counters with one netlink request, including the optional ones that are enabled.
// Where netlink cannot be used, it reads the files that want accepts, or all of them if want is nil.
// The kernel does not say whether a value only grows, or how wide it is.
func (p *Port) HardwareCounters(want func(name string) bool) ([]Counter, error) {
	if p.device.hasIndex {
		counters, err := p.hardwareCountersFromNetlink()
		if err == nil {
			return counters, nil
		}
		// If netlink has worked before and the answer was not too long, the driver has failed, and would for every file.
		if p.netlinkWorked && !errors.Is(err, syscall.EMSGSIZE) {
			return nil, err
		}
	}
	// An old kernel, a port without counters and a failing driver all give EINVAL. The files distinguish them.
	err := p.hardware.list()
	if err != nil {
		return nil, err
	}
	p.hardwareValues, err = p.hardware.read(p.hardwareValues[:0], want)
	return p.hardwareValues, err
}

func (p *Port) hardwareCountersFromNetlink() ([]Counter, error) {
	err := p.netlink.Waiting()
	if err != nil {
		return nil, err
	}
	p.replies, err = nldev.PortCounters.AskAgain(p.device.host, p.address, p.replies)
	if err != nil {
		return nil, p.netlink.Failed(fault.Wrap(p.subject("hardware counters"), err))
	}
	p.netlink.Succeeded()
	p.netlinkWorked = true
	p.hardwareValues = convert(p.hardwareValues, p.replies)
	return p.hardwareValues, nil
}

// OptionalCounters names the hardware counters that HardwareCounters returns only once an
// administrator has enabled them. It needs netlink and Linux 5.16.
func (p *Port) OptionalCounters() ([]string, error) {
	if !p.device.hasIndex {
		return nil, p.device.netlinkErr
	}
	counters, err := nldev.OptionalCounters.Ask(p.device.host, p.address)
	if err != nil && !errors.Is(err, syscall.EINVAL) {
		return nil, fault.Wrap(p.subject("optional counters"), err)
	}
	return counterNames(counters), nil
}

// hardwareCounterNames lists the files. If a container's sysfs hides them, it asks the driver, provided that it may.
func (p *Port) hardwareCounterNames(mayAskDriver bool) []string {
	if p.hardware.list() == nil || !p.device.hasIndex || !mayAskDriver {
		return p.hardware.names
	}
	counters, _ := nldev.PortCounters.Ask(p.device.host, p.address)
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
