package mlx5

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// request is struct ib_uverbs_ioctl_hdr of include/uapi/rdma/rdma_user_ioctl_cmds.h, with room for two attributes.
type request struct {
	length, object, method, attributeCount uint16
	_                                      uint64
	driver, _                              uint32
	attributes                             [2]attribute
}

// attribute is struct ib_uverbs_attr of the same file.
type attribute struct {
	id, length, flags, _ uint16
	data                 uint64
}

// These are from rdma_user_ioctl_cmds.h, ib_user_ioctl_cmds.h and ib_user_ioctl_verbs.h in include/uapi/rdma.
const (
	verbsIoctl      = 0xc0181b01 // RDMA_VERBS_IOCTL
	objectCounters  = 15         // UVERBS_OBJECT_COUNTERS
	methodRead      = 2          // UVERBS_METHOD_COUNTERS_READ
	attributeHandle = 0          // UVERBS_ATTR_READ_COUNTERS_HANDLE
	attributeBuffer = 1          // UVERBS_ATTR_READ_COUNTERS_BUFF
	driverMLX5      = 1          // RDMA_DRIVER_MLX5
	mandatory       = 1          // UVERBS_ATTR_F_MANDATORY
)

func readCounters(fd int, handle uint32, dst []uint64) error {
	// The address is passed as an integer, which the runtime would not follow if it moved the buffer.
	var pinner runtime.Pinner
	pinner.Pin(&dst[0])
	defer pinner.Unpin()
	return callRead(fd, attribute{id: attributeHandle, flags: mandatory, data: uint64(handle)},
		attribute{id: attributeBuffer, flags: mandatory, length: uint16(8 * len(dst)), data: uint64(uintptr(unsafe.Pointer(&dst[0])))})
}

// deviceIsGone asks for a read without a buffer, which never reaches the driver. The kernel looks the handle up first,
// and gives EIO there if the device is gone (rdma_lookup_get_uobject in core/rdma_core.c). Otherwise it gives EINVAL.
func deviceIsGone(fd int, handle uint32) bool {
	return errors.Is(callRead(fd, attribute{id: attributeHandle, flags: mandatory, data: uint64(handle)}), unix.EIO)
}

func callRead(fd int, attributes ...attribute) error {
	r := request{object: objectCounters, method: methodRead, driver: driverMLX5}
	r.attributeCount = uint16(copy(r.attributes[:], attributes))
	r.length = uint16(unsafe.Offsetof(r.attributes)) + r.attributeCount*uint16(unsafe.Sizeof(attribute{}))
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), verbsIoctl, uintptr(unsafe.Pointer(&r))); errno != 0 {
		return errno
	}
	return nil
}
