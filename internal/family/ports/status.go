package ports

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// statusReader is the part of a port's link source that decides whether the driver has to be asked for the port's state,
// which on mlx5 costs five firmware commands for InfiniBand and two for Ethernet.
//
// It goes by a mark: bytes that are made of cheap values, and that change when the link does. While the mark stays the
// same, the state may be repeated. A port that has no mark is asked every time.
type statusReader struct {
	*port
	reader *rdma.Port

	// last and lastErr are the driver's last answer.
	last    rdma.Status
	lastErr error
	// mark was made just before that answer, so that no change can fall between the two. spareMark saves an allocation.
	mark, spareMark []byte

	// isWatching is set once netdevs has been chosen. Those are an Ethernet port's carrier and its members, or IPoIB's netdev.
	isWatching bool
	netdevs    []string

	// timer is for a port whose netdevs tell all of its state, and slowValue for any other.
	timer refreshTimer
	slowValue
}

// statusResult is a port's status, and how it was come by.
type statusResult struct {
	rdma.Status
	// isOld is set if the status waits for the next slow round, and may have changed without a sign.
	isOld bool
	// markChanged is set if the link has changed since the last read, even if it is in the same state again.
	markChanged bool
}

func (r *statusReader) read() (statusResult, error) {
	lastMark := r.mark
	r.mark = r.appendMark(r.spareMark[:0])
	r.spareMark = lastMark
	markChanged := len(lastMark) > 0 && !bytes.Equal(r.mark, lastMark)
	if len(lastMark) > 0 && !markChanged && r.canRepeat() {
		return statusResult{Status: r.last, isOld: !r.followsNetdev()}, nil
	}

	r.last, r.lastErr = r.reader.Status()
	r.watch()
	r.netdevShowsFlaps.Store(len(r.mark) > 0 && !r.isInfiniBand())
	r.timer.restart()
	// Unless the state follows the netdev, it may change a moment after the mark. So it is read until the link is quiet.
	r.slow.noteRead(&r.slowValue, markChanged)
	return statusResult{Status: r.last, markChanged: markChanged}, r.lastErr
}

// watch decides from the last answer what the mark is made of. If that has changed, the new mark has come after the
// answer, and needs another.
func (r *statusReader) watch() {
	couldRepeat := r.lastErr == nil && r.firmwareAnswers.Load() && (r.slow.isOn() || r.followsNetdev())
	if !couldRepeat {
		r.isWatching = false
		r.mark = r.mark[:0]
		return
	}
	netdevs := r.findNetdevs()
	if r.isWatching && slices.Equal(netdevs, r.netdevs) {
		return
	}
	r.isWatching = true
	r.netdevs = netdevs
	r.mark = r.appendMark(r.mark[:0])
	if len(r.mark) > 0 {
		r.last, r.lastErr = r.reader.Status()
	}
}

func (r *statusReader) isInfiniBand() bool { return r.last.LinkLayer == "InfiniBand" }

// followsNetdev reports whether the netdevs tell all of the port's state. mlx5 calls an Ethernet port active exactly
// while its netdev, or the bond, is running and has a carrier (mlx5_query_port_roce in hw/mlx5/main.c).
func (r *statusReader) followsNetdev() bool {
	return r.driver == mlx5 && !r.isInfiniBand() && r.savesCommands()
}

func (r *statusReader) canRepeat() bool {
	switch {
	case r.lastErr != nil || !r.firmwareAnswers.Load():
		return false
	case r.followsNetdev():
		return !r.isCostlyRefreshDue(&r.timer)
	}
	// Nothing cheap shows that an InfiniBand link has come up, or that the subnet manager has made its port active.
	return r.last.State == rdma.StateActive && !r.slow.isDue(&r.slowValue)
}

// appendMark appends nothing if no cheap value is sure to show that the link was lost.
func (r *statusReader) appendMark(empty []byte) []byte {
	if !r.isWatching {
		return empty
	}
	mark := empty
	if r.isInfiniBand() {
		// link_downed stops at its maximum, and what a virtual function's counts is up to the firmware.
		const maxLinkDowned = 255
		losses, known := r.linkLosses.load()
		if !known || losses == maxLinkDowned || r.virtual {
			return empty
		}
		mark = append(strconv.AppendUint(mark, losses, 10), ' ')
	}
	for _, netdev := range r.netdevs {
		var err error
		mark, err = topology.AppendStateMark(mark, r.kernelHost(), netdev)
		if err != nil {
			return empty
		}
	}
	return mark
}

func (r *statusReader) findNetdevs() []string {
	h := r.kernelHost()
	if r.isInfiniBand() {
		// While IPoIB runs, its carrier also shows a port that has left the active state without losing its link.
		if netdev := topology.IPoIBNetdev(h, r.rdma.Name(), r.Number); netdev != "" {
			return []string{netdev}
		}
		return nil
	}
	// A representor's netdev changes with what is behind the port, which only the driver tells.
	if r.last.Netdev == "" || r.last.NetdevElsewhere || !r.Role.IsPhysical() {
		return nil
	}
	carrier, err := topology.FindCarrier(h, r.rdma.Name(), r.last.Netdev, r.onlyPort)
	// Netlink names the netdev in our own network namespace. If sysfs shows another, the name may be a stranger's there.
	if err != nil || !slices.ContainsFunc(carrier.Members, topology.DeviceFunction(h, r.rdma.Name()).HasNetdev) {
		return nil
	}
	return carrier.NetdevsThatDecideState(h)
}
