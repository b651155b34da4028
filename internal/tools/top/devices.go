package top

import (
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// deviceLog remembers the devices that top has seen, in order to tell which are gone.
//
// It leaves out virtual functions, which come and go with their pods, and sub-devices, which do so with their parents.
type deviceLog struct {
	devices []*device
	now     time.Duration
}

// device is a device that top has seen. What is not known of it is empty.
type device struct {
	check.Device
	guid   string
	isBond bool

	// namedAt is the table's clock when the device was first seen under its present name, and goneAt when it was first missed.
	namedAt, goneAt time.Duration
	// goneSince is goneAt as a time of day. It is zero while the device is there.
	goneSince time.Time
}

func (d *device) isGone() bool { return !d.goneSince.IsZero() }

// isSame goes by the name only as a last resort, because a device can be renamed, and its name can pass to another.
func (d *device) isSame(other *device) bool {
	switch {
	case d.PCIAddress != "" && other.PCIAddress != "":
		return d.PCIAddress == other.PCIAddress
	case d.guid != "" && other.guid != "":
		return d.guid == other.guid
	}
	return d.Name == other.Name
}

func (l *deviceLog) update(c Collection, now time.Duration) {
	l.now = now
	missing := l.devices
	l.devices = describeDevices(c)
	for _, d := range l.devices {
		d.namedAt = now
		i := slices.IndexFunc(missing, d.isSame)
		if i < 0 {
			continue
		}
		if !missing[i].isGone() && missing[i].Name == d.Name {
			d.namedAt = missing[i].namedAt
		}
		missing = slices.Delete(missing, i, i+1)
	}

	for _, d := range missing {
		switch {
		case isListedButUnread(c.host, d.Name):
			d.goneSince = time.Time{}
		case !d.isGone():
			d.goneSince = c.At
			d.goneAt = now
		}
		if !d.isGone() || !l.hasJoinedBond(d) {
			l.devices = append(l.devices, d)
		}
	}
	slices.SortFunc(l.devices, func(a, b *device) int { return compareNames(a.Name, b.Name) })
}

func describeDevices(c Collection) []*device {
	// The snapshot has the members if the checks are on, and the points have them if they are selected.
	bonds := map[string]bool{}
	for member := range snapshot.Named(slices.Concat(c.points, c.host.Points(semconv.PortMemberUp)), semconv.PortMemberUp) {
		bonds[member.Attribute(semconv.DeviceNameKey)] = true
	}
	var devices []*device
	for _, p := range c.host.Points(semconv.DeviceInfo) {
		d := c.host.Device(p.Attribute(semconv.DeviceNameKey))
		if !d.Virtual && !p.Attributes.HasValue(semconv.ParentNameKey) {
			devices = append(devices, &device{Device: *d, guid: p.Attribute(semconv.GUIDKey), isBond: bonds[d.Name]})
		}
	}
	return devices
}

// isListedButUnread reports whether the kernel lists a device that has no description, as one that hangs has in the end.
func isListedButUnread(host *check.Snapshot, name string) bool {
	return host.Device(name) == nil && slices.ContainsFunc(host.Statuses, func(s collect.Status) bool { return s.Device == name })
}

// hasJoinedBond reports whether a bond has taken a device's place. When mlx5 bonds the ports of a card, it removes
// their devices and then registers one for all of them, on the first function (mlx5_do_bond in
// drivers/net/ethernet/mellanox/mlx5/core/lag/lag.c).
func (l *deviceLog) hasJoinedBond(gone *device) bool {
	return slices.ContainsFunc(l.devices, func(d *device) bool {
		return d.isBond && !d.isGone() && d.Card() == gone.Card() && d.namedAt >= gone.goneAt
	})
}

func (l *deviceLog) gone() []*device {
	return slices.DeleteFunc(slices.Clone(l.devices), func(d *device) bool { return !d.isGone() })
}

// goneLines returns a line that names all devices that are gone, if there are any. No check finds those unless ports are expected.
func (l *deviceLog) goneLines() []Line {
	var names []string
	for _, d := range l.gone() {
		names = append(names, d.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return []Line{family.Linef(Alarm, "! gone: %s", strings.Join(names, ", "))}
}

// goneRow takes the device's name as wide as its column.
func (l *deviceLog) goneRow(d *device, name string) Line {
	line := family.Linef(Alarm, "%s gone!  since %s (%s)", name, d.goneSince.Format(time.TimeOnly), ago(l.now-d.goneAt))
	if d.PCIAddress != "" {
		line = family.Linef(Alarm, "%s, was at %s", line.Text, d.PCIAddress)
	}
	return line
}
