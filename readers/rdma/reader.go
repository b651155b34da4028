// Package rdma reads the devices and ports of any RDMA driver, from sysfs and RDMA netlink.
//
// The kernel describes the files in Documentation/ABI/stable/sysfs-class-infiniband, and answers netlink in
// drivers/infiniband/core/nldev.c.
package rdma

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers"
)

const classDir = topology.DeviceClass

var errNoDevices = fault.Absent("/"+classDir, "no RDMA devices",
	"load the adapter's RDMA driver (mlx5_ib, efa, irdma, bnxt_re, ...), or in a container mount the host's /sys and set the root")

// Counter is a number under the kernel's name for it.
type Counter struct {
	Name  string
	Value uint64
}

// convert copies netlink's counters, and reuses the memory of into.
func convert(into []Counter, from []nldev.Counter) []Counter {
	into = into[:0]
	for _, counter := range from {
		into = append(into, Counter(counter))
	}
	return into
}

// Reader finds devices. It is not safe for concurrent use, but its devices and ports may each be
// used by a goroutine of their own.
type Reader struct {
	host     *host.Host
	devices  []*Device
	podNames *podnames.Cache
}

// NewReader returns a Reader. It reads nothing yet.
func NewReader(h *readers.Host) *Reader {
	return &Reader{host: host.Of(h), podNames: new(podnames.Cache)}
}

// Devices lists the devices by name, without touching any of them. A device is the same *Device in each
// call until it is renamed or re-created. Without any, the error is [readers.ErrAbsent].
func (r *Reader) Devices() ([]*Device, error) {
	entries, err := r.host.List(classDir)
	if len(entries) == 0 && (err == nil || fault.IsAbsent(err)) {
		r.devices = nil
		return nil, errNoDevices
	}
	if err != nil {
		return nil, err
	}
	isUnchanged := func(entry host.Entry, device *Device) bool { return entry == device.entry && device.settled() }
	if slices.EqualFunc(entries, r.devices, isUnchanged) {
		return slices.Clone(r.devices), nil
	}

	// If netlink fails, sysfs is used. The methods that need netlink return the reason.
	numbered, netlinkErr := nldev.Devices.Ask(r.host, host.All{})
	byName := make(map[string]nldev.Device, len(numbered))
	for _, device := range numbered {
		byName[device.Name] = device
	}
	known := make(map[host.Entry]*Device, len(r.devices))
	for _, device := range r.devices {
		known[device.entry] = device
	}
	r.devices = make([]*Device, len(entries))
	for i, entry := range entries {
		answer, hasIndex := byName[entry.Name]
		device := known[entry]
		if device == nil || netlinkErr == nil && !device.agreesWith(answer, hasIndex) {
			device = &Device{
				host:       r.host,
				podNames:   r.podNames,
				entry:      entry,
				dir:        classDir + "/" + entry.Name,
				index:      answer.Index,
				hasIndex:   hasIndex,
				netlinkErr: netlinkFailure(netlinkErr),
				parent:     answer.Parent,
			}
		}
		r.devices[i] = device
	}
	return slices.Clone(r.devices), nil
}

// Device finds a device by its name, as [Reader.Devices] would list it. If there is none, the error is [readers.ErrAbsent].
func (r *Reader) Device(name string) (*Device, error) {
	devices, err := r.Devices()
	subject := fmt.Sprintf("RDMA device %q", name)
	if err != nil {
		return nil, fault.Wrap(subject, err)
	}
	names := make([]string, len(devices))
	for i, device := range devices {
		if device.Name() == name {
			return device, nil
		}
		names[i] = device.Name()
	}
	return nil, fault.Absent(subject, "there is no such device", fmt.Sprintf("use one of %q", names))
}

var errUnknownToNetlink = fault.Absent("RDMA netlink", "it does not know the device", "")

// netlinkFailure explains why a device has no netlink index, given the error of netlink's list of devices.
func netlinkFailure(err error) error {
	switch {
	case errors.Is(fault.KindOf(err), fault.ErrForbidden), errors.Is(err, syscall.EAFNOSUPPORT):
		return fault.Wrap("RDMA netlink", err).WithRemedy("allow AF_NETLINK sockets; sysfs costs more firmware commands and lacks optional counters")
	case err == nil, fault.IsAbsent(err):
		return errUnknownToNetlink
	case errors.Is(err, syscall.EPROTONOSUPPORT), errors.Is(err, syscall.EOPNOTSUPP), errors.Is(err, syscall.EINVAL):
		return errUnknownToNetlink // This is how a kernel answers that has no such list.
	}
	return fault.Wrap("RDMA netlink", err)
}
