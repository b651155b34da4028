// Package mlx5 reads what only NVIDIA's mlx5 driver has: flow counters. Its port counters come through package rdma.
package mlx5

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// maxSlots is the number of 8-byte values that the 16-bit length in a request can describe.
const maxSlots = 0xffff / 8

// FlowReader returns a function that fills dst with the running totals of a counters object, one for each slot.
//
// fd is the open uverbs file that the object was created on (ibv_context.cmd_fd), and handle is the kernel's
// handle for it. Both stay the caller's: fd is never duplicated or closed. The kernel reuses both numbers, so stop
// reading before destroying the object. Each read costs one firmware command.
func FlowReader(fd int, handle uint32) func(dst []uint64) error {
	return func(dst []uint64) error {
		if len(dst) == 0 || len(dst) > maxSlots {
			return flowFailure(fd, handle, fmt.Errorf("%d slots; there must be 1 to %d", len(dst), maxSlots))
		}
		if err := readCounters(fd, handle, dst); err != nil {
			return flowFailure(fd, handle, err)
		}
		return nil
	}
}

// flowFailure adds to an error what it means for flow counters.
func flowFailure(fd int, handle uint32, err error) error {
	failure := &fault.Error{Subject: fmt.Sprintf("flow counters %d on descriptor %d", handle, fd), Cause: err}
	// A firmware that refuses gives EIO, as a device that is gone does.
	if errors.Is(err, syscall.EIO) && !deviceIsGone(fd, handle) {
		return failure.WithRemedy("the firmware refuses the query; look in the kernel's log")
	}
	for errno, meaning := range meanings {
		if errors.Is(err, errno) {
			failure.Kind = meaning.kind
			failure.Remedy = meaning.text
		}
	}
	return failure
}

// meanings explains the errors of a read, which drivers/infiniband/core/uverbs_std_types_counters.c handles.
var meanings = map[syscall.Errno]struct {
	kind error
	text string
}{
	syscall.EINVAL:          {nil, "no flow is attached to the counters, or fewer slots were given than it has"},
	syscall.ENOENT:          {fault.ErrAbsent, "the counters were destroyed"},
	syscall.EIO:             {fault.ErrAbsent, "the device is gone"},
	syscall.EPROTONOSUPPORT: {fault.ErrAbsent, "the device has no flow counters"},
}
