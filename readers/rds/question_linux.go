package rds

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

var errNotServed = fmt.Errorf("%w: no loaded module serves this table", fault.ErrAbsent)

var socket = &host.Socket{
	Requires: "sys/module/rds",
	Open: func(live *host.Live) (int, error) {
		return unix.Socket(protocolNumber(live, "proc/sys/net/rds/pf_rds", unix.AF_RDS), unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	},
}

// protocolNumber is needed because Oracle's RDS and OFED's choose numbers of their own, and publish them as sysctls.
func protocolNumber(live *host.Live, path string, mainline int) int {
	content, _ := live.ReadFile(path, nil)
	number, ok := text.Uint(string(text.Trim(content)))
	if !ok {
		return mainline
	}
	return int(number)
}

func askSocket(live *host.Live, option int, last host.Rows) (rows host.Rows, err error) {
	level := protocolNumber(live, "proc/sys/net/rds/sol_rds", unix.SOL_RDS)
	err = live.Use(socket, func(fd host.Descriptor) (reusable bool, err error) {
		rows, err = getTable(fd, level, option, last.Data[:cap(last.Data)])
		return true, err
	})
	return rows, err
}

// getTable makes the raw system call, because the size of a row is its return value, which Go's wrappers drop.
// If the buffer is too small, the kernel says how long the table is (rds_info_getsockopt in net/rds/info.c).
func getTable(fd host.Descriptor, level, option int, buffer []byte) (host.Rows, error) {
	const attempts = 5
	for range attempts {
		length := uint32(len(buffer))
		size, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), uintptr(level), uintptr(option),
			uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(unsafe.Pointer(&length)), 0)
		switch {
		case errno == 0:
			return host.Rows{Size: int(size), Data: buffer[:length]}, nil
		case errno == unix.ENOPROTOOPT:
			return host.Rows{}, errNotServed
		case errno != unix.ENOSPC:
			return host.Rows{}, errno
		case length > host.MaxFileSize:
			return host.Rows{}, host.ErrTooLarge
		}
		buffer = make([]byte, length+length/4+1024) // The table may grow before the next attempt.
	}
	return host.Rows{}, errKeepsGrowing
}
