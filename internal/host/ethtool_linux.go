package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

const (
	statisticsSet = 1 // ETH_SS_STATS
	nameSize      = 32
	maxStatistics = 1 << 16
)

var errNoStatistics = fmt.Errorf("%w: the driver has no statistics", fault.ErrAbsent)

// Ethtool asks the driver for its values once, if the names are still those in last.
// Values and names come from separate calls, and names move when channels or PFC are changed, even
// without their number changing. Values count only if the names before and after them are the same.
func (k *running) Ethtool(netdev string, last []nldev.Counter) ([]nldev.Counter, error) {
	// Older kernels ignore the size of the buffer. This one is as large as any list, takes memory only where it
	// is written to, and ends in a page that turns an overrun into an error.
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, maxStatistics*nameSize+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	defer unix.Munmap(memory) //nolint:errcheck // the mapping is ours
	if err := unix.Mprotect(memory[len(memory)-page:], unix.PROT_NONE); err != nil {
		return nil, err
	}
	err = k.use(ethtoolSocket, func(fd descriptor) (bool, error) {
		last, err = ethtoolCall{fd, netdev, memory}.statistics(last)
		return true, err
	})
	if errors.Is(err, unix.EOPNOTSUPP) {
		err = errNoStatistics
	}
	return last, err
}

type ethtoolCall struct {
	fd     descriptor
	netdev string
	memory []byte
}

func (c ethtoolCall) statistics(counters []nldev.Counter) ([]nldev.Counter, error) {
	const attempts = 4
	for range attempts {
		valid := len(counters) > 0
		if valid {
			values, err := c.request(8, unix.ETHTOOL_GSTATS)
			if err != nil {
				return nil, err
			}
			valid = len(values) == 8*len(counters)
			for i := 0; valid && i < len(counters); i++ {
				counters[i].Value = binary.NativeEndian.Uint64(values[8*i:])
			}
		}
		names, err := c.request(nameSize, unix.ETHTOOL_GSTRINGS, statisticsSet)
		if err != nil || len(names) == 0 {
			return nil, err
		}
		valid = valid && len(names) == nameSize*len(counters)
		for i := 0; valid && i < len(counters); i++ {
			valid = counters[i].Name == string(text.CString(names[nameSize*i:][:nameSize]))
		}
		if valid {
			return counters, nil
		}
		for counters = counters[:0]; len(names) > 0; names = names[nameSize:] {
			counters = nldev.AppendCounter(counters, text.CString(names[:nameSize]), 0)
		}
	}
	return nil, errors.New("the names of the statistics keep changing")
}

// request sends the words and a count of 0, which means "as many as there are", and returns the items.
func (c ethtoolCall) request(itemSize int, words ...uint32) ([]byte, error) {
	header := c.memory[:0]
	for _, word := range words {
		header = binary.NativeEndian.AppendUint32(header, word)
	}
	header = binary.NativeEndian.AppendUint32(header, 0)
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&c.memory[0])}
	copy(request.name[:unix.IFNAMSIZ-1], c.netdev)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return nil, errno
	}
	count := int(binary.NativeEndian.Uint32(header[len(header)-4:]))
	if count >= maxStatistics {
		return nil, errTooMany
	}
	return c.memory[len(header):][:count*itemSize], nil
}
