package host

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/fault"
)

var errNotServed = fmt.Errorf("%w: no loaded module serves this table", fault.ErrAbsent)

func (k *running) RDSTable(option int, buffer []byte) (rows Rows, err error) {
	level := k.number("proc/sys/net/rds/sol_rds", unix.SOL_RDS) // Oracle's and OFED's RDS choose their own
	err = k.use(rdsSocket, func(fd descriptor) (bool, error) {
		rows, err = rdsTable(fd, level, option, buffer[:cap(buffer)])
		return true, err
	})
	return rows, err
}

// rdsTable makes the raw call: the size of a row is its return value, which Go's wrappers drop.
func rdsTable(fd descriptor, level, option int, buffer []byte) (Rows, error) {
	const attempts = 5
	for range attempts {
		length := uint32(len(buffer))
		size, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), uintptr(level), uintptr(option),
			uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(unsafe.Pointer(&length)), 0)
		switch {
		case errno == 0:
			return Rows{Size: int(size), Data: buffer[:length]}, nil
		case errno == unix.ENOPROTOOPT:
			return Rows{}, errNotServed
		case errno != unix.ENOSPC:
			return Rows{}, errno
		case length > MaxFileSize:
			return Rows{}, errTooLarge
		}
		buffer = make([]byte, length+length/4+1024)
	}
	return Rows{}, errors.New("the table grows faster than it can be read")
}
