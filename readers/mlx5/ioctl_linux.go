package mlx5

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The layout is that of include/uapi/rdma/rdma_user_ioctl_cmds.h.
type request struct {
	length, object, method, attributeCount uint16
	_                                      uint64
	driver, _                              uint32
	attributes                             [2]attribute
}

type attribute struct {
	id, length, flags, _ uint16
	data                 uint64
}

const (
	verbsIoctl     = 0xc0181b01
	objectCounters = 15
	methodRead     = 2
	driverMLX5     = 1
	mandatory      = 1
)

func readCounters(fd int, handle uint32, dst []uint64) error {
	// The address travels as an integer, which the runtime would not follow if it moved the buffer.
	var pinner runtime.Pinner
	pinner.Pin(&dst[0])
	defer pinner.Unpin()
	r := request{
		length: uint16(unsafe.Sizeof(request{})), object: objectCounters, method: methodRead, attributeCount: 2, driver: driverMLX5,
		attributes: [2]attribute{
			{id: 0, flags: mandatory, data: uint64(handle)},
			{id: 1, flags: mandatory, length: uint16(8 * len(dst)), data: uint64(uintptr(unsafe.Pointer(&dst[0])))},
		},
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), verbsIoctl, uintptr(unsafe.Pointer(&r))); errno != 0 {
		return errno
	}
	return nil
}
