package rdma

import (
	"errors"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Device is an RDMA device. Slices that its methods return are valid until the method's next call.
type Device struct {
	host       *host.Host
	entry      host.Entry
	dir        string
	index      uint32
	hasIndex   bool
	netlinkErr error
	parent     string // of a sub-device, as netlink names it

	ports     []int
	replies   []nldev.Counter
	resources []Counter
}

// Name is the device's name, which udev or an administrator may have chosen: it does not tell the driver.
func (d *Device) Name() string { return d.entry.Name }

// ID stays the same when the device is renamed, and changes when it is re-created. Counters that the adapter keeps
// carry on through that, as when its driver is reloaded.
func (d *Device) ID() uint64 { return d.entry.ID }

// settled reports whether the device's directories can no longer change. Netlink knows it only once they are complete.
func (d *Device) settled() bool { return d.hasIndex && d.host.IsLive() }

// Ports returns the port numbers. They start at 1, but a switch has only port 0.
func (d *Device) Ports() ([]int, error) {
	if d.settled() && len(d.ports) > 0 {
		return d.ports, nil
	}
	entries, err := d.host.List(d.dir + "/ports")
	d.ports = d.ports[:0]
	for _, entry := range entries {
		if number, ok := text.Uint(entry.Name); ok && number < 1<<31 && strconv.Itoa(int(number)) == entry.Name {
			d.ports = append(d.ports, int(number))
		}
	}
	slices.Sort(d.ports)
	return d.ports, err
}

// Resources returns how many objects exist by type: qp, cq, mr, pd and so on. It needs netlink.
func (d *Device) Resources() ([]Counter, error) {
	if !d.hasIndex {
		return nil, d.netlinkErr
	}
	var err error
	if d.replies, err = d.host.Kernel().Resources(d.index, d.replies); err != nil {
		return nil, fault.Wrap("resources of "+d.Name(), err)
	}
	d.resources = convert(d.resources, d.replies)
	return d.resources, nil
}

// UnsafeHardwareCounters reads the device's own hw_counters directory, as opposed to its ports'.
//
// On kernels without a fix of April 2025, reading it through a container's own sysfs crashes the
// host. So it is refused unless a port shows counters, which in such a sysfs none does.
func (d *Device) UnsafeHardwareCounters() ([]Counter, error) {
	dir := counterDir{host: d.host, path: d.dir + "/hw_counters"}
	defer dir.close()
	if err := dir.list(); err != nil {
		return nil, err
	}
	ports, _ := d.Ports()
	if d.host.IsLive() && !slices.ContainsFunc(ports, func(number int) bool { return d.Port(number).hasCounterDirs() }) {
		return nil, &fault.Error{
			Kind: fault.ErrForbidden, Subject: "/" + dir.path, Cause: errForeignSysfs,
			Remedy: "mount the host's /sys and set the root",
		}
	}
	return dir.read(nil, nil)
}

var errForeignSysfs = errors.New("not read, as this may be a container's sysfs, where that can crash the kernel")
