package ethtool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

const (
	statisticsSet = 1  // ETH_SS_STATS
	nameSize      = 32 // ETH_GSTRING_LEN
	valueSize     = 8
	maxStatistics = 1 << 16
)

var errNoStatistics = fmt.Errorf("%w: the driver has no statistics", fault.ErrAbsent)

// socket is only something to make the ioctl on, so any family will do.
var socket = &host.Socket{Open: func(*host.Live) (int, error) {
	return unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
}}

// askDriver makes the calls of ethtool_get_stats and ethtool_get_strings in net/ethtool/ioctl.c. It asks for the values
// only once if the names are still those in last.
//
// Values and names come from separate calls, and names move when channels or PFC are changed, even
// without their number changing. Values count only if the names before and after them are the same.
func askDriver(live *host.Live, netdev string, last []nldev.Counter) ([]nldev.Counter, error) {
	// The request has no room for more, and the start of a longer name can be the name of another netdev.
	if len(netdev) >= unix.IFNAMSIZ {
		return nil, errNameTooLong
	}
	// Older kernels ignore the size of the buffer. This one is as large as any list, takes memory only where it
	// is written to, and ends in a page that turns an overrun into an error.
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, maxStatistics*nameSize+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	defer unix.Munmap(memory) //nolint:errcheck // It cannot fail for a mapping of our own.
	if err := unix.Mprotect(memory[len(memory)-page:], unix.PROT_NONE); err != nil {
		return nil, err
	}
	err = live.Use(socket, func(fd host.Descriptor) (reusable bool, err error) {
		last, err = ioctl{fd: fd, netdev: netdev, memory: memory}.statistics(last)
		return true, err
	})
	if errors.Is(err, unix.EOPNOTSUPP) {
		err = errNoStatistics
	}
	return last, err
}

type ioctl struct {
	fd     host.Descriptor
	netdev string
	memory []byte
}

// statistics takes the names that were last seen, of which there may be none.
func (c ioctl) statistics(counters []nldev.Counter) ([]nldev.Counter, error) {
	const attempts = 4
	for range attempts {
		filled, err := c.fillValues(counters)
		if err != nil {
			return nil, err
		}
		names, err := c.request(nameSize, unix.ETHTOOL_GSTRINGS, statisticsSet)
		if err != nil || len(names) == 0 {
			return nil, err
		}
		if filled && haveNames(counters, names) {
			return counters, nil
		}
		counters = counters[:0]
		for name := range slices.Chunk(names, nameSize) {
			counters = nldev.AppendCounter(counters, text.CString(name), 0)
		}
	}
	return nil, errNamesKeepChanging
}

// fillValues reports whether the driver had exactly one value for each counter. Without counters it does not ask.
func (c ioctl) fillValues(counters []nldev.Counter) (filled bool, err error) {
	if len(counters) == 0 {
		return false, nil
	}
	values, err := c.request(valueSize, unix.ETHTOOL_GSTATS)
	if err != nil || len(values) != valueSize*len(counters) {
		return false, err
	}
	for i := range counters {
		counters[i].Value = binary.NativeEndian.Uint64(values[valueSize*i:])
	}
	return true, nil
}

func haveNames(counters []nldev.Counter, names []byte) bool {
	if len(names) != nameSize*len(counters) {
		return false
	}
	for i, counter := range counters {
		if counter.Name != string(text.CString(names[nameSize*i:][:nameSize])) {
			return false
		}
	}
	return true
}

// request sends the words and a count of 0, which means "as many as there are", and returns the items.
func (c ioctl) request(itemSize int, words ...uint32) ([]byte, error) {
	header := c.memory[:0]
	for _, word := range words {
		header = binary.NativeEndian.AppendUint32(header, word)
	}
	header = binary.NativeEndian.AppendUint32(header, 0)
	// This is struct ifreq (include/uapi/linux/if.h).
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&c.memory[0])}
	copy(request.name[:], c.netdev)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return nil, errno
	}
	count := int(binary.NativeEndian.Uint32(header[len(header)-4:]))
	if count >= maxStatistics {
		return nil, host.ErrTooMany
	}
	return c.memory[len(header):][:count*itemSize], nil
}
