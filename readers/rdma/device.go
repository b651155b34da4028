package rdma

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Device is an RDMA device. Slices that its methods return are valid until the method's next call.
type Device struct {
	host  *host.Host
	entry host.Entry
	dir   string
	// podNames is shared with the other devices of the Reader.
	podNames *podnames.Cache

	// Netlink knows a device by its index. If it does not know this one, netlinkErr says why.
	index      uint32
	hasIndex   bool
	netlinkErr error
	// parent is set for a sub-device, if netlink has named it.
	parent string

	ports     []int
	replies   []nldev.Counter
	resources []Counter
}

// Name returns the device's name. udev or an administrator may have chosen it, so it says nothing about the driver.
func (d *Device) Name() string { return d.entry.Name }

// ID stays the same when the device is renamed, and changes when it is re-created. Counters that the adapter keeps
// carry on through that, as when its driver is reloaded.
func (d *Device) ID() uint64 { return d.entry.ID }

// settled reports whether the device's directories can no longer change. Netlink knows it only once they are complete.
func (d *Device) settled() bool { return d.hasIndex && d.host.IsLive() }

// agreesWith reports whether netlink still says about the device what it said when the Device was made.
func (d *Device) agreesWith(answer nldev.Device, hasIndex bool) bool {
	listHadFailed := !fault.IsAbsent(d.netlinkErr)
	return !listHadFailed && d.hasIndex == hasIndex && d.index == answer.Index && d.parent == answer.Parent
}

// Ports returns the port numbers. They start at 1, but a switch has only port 0.
func (d *Device) Ports() ([]int, error) {
	if d.settled() && len(d.ports) > 0 {
		return d.ports, nil
	}
	entries, err := d.host.List(d.dir + "/ports")
	d.ports = d.ports[:0]
	for _, entry := range entries {
		// The path of a port is made from its number, so a name such as "01" in a copied tree is not a port.
		number, ok := text.Uint(entry.Name)
		if ok && number < 1<<31 && strconv.Itoa(int(number)) == entry.Name {
			d.ports = append(d.ports, int(number))
		}
	}
	slices.Sort(d.ports)
	return d.ports, err
}

// OpenPort is like [Device.Port], but checks that the port exists. If it does not, the error is [readers.ErrAbsent].
// The caller must close the port.
func (d *Device) OpenPort(number int) (*Port, error) {
	numbers, err := d.Ports()
	subject := fmt.Sprintf("port %d of %s", number, d.Name())
	if err != nil {
		return nil, fault.Wrap(subject, err)
	}
	if !slices.Contains(numbers, number) {
		return nil, fault.Absent(subject, "there is no such port", fmt.Sprintf("use one of %d", numbers))
	}
	return d.Port(number), nil
}

// Resources returns how many objects exist by type: qp, cq, mr, pd and so on. It needs netlink.
func (d *Device) Resources() ([]Counter, error) {
	if !d.hasIndex {
		return nil, d.netlinkErr
	}
	var err error
	d.replies, err = nldev.Resources.AskAgain(d.host, d.index, d.replies)
	if err != nil {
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
	showsCounters := func(number int) bool { return d.Port(number).hasCounterDirs() }
	if d.host.IsLive() && !slices.ContainsFunc(ports, showsCounters) {
		return nil, &fault.Error{
			Kind: fault.ErrForbidden, Subject: "/" + dir.path, Cause: errForeignSysfs,
			Remedy: "mount the host's /sys and set the root",
		}
	}
	return dir.read(nil, nil)
}

var errForeignSysfs = errors.New("not read, as this may be a container's sysfs, where that can crash the kernel")
