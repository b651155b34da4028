//go:build lab

package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Verbs is an open device. It speaks the kernel's own interface, for which the emulated adapter needs no provider library.
// After its first failure it does nothing; Err has it.
type Verbs struct {
	FD  int
	Err error

	memory []byte
	pd, cq uint32
}

// OpenVerbs makes a context with a protection domain and a completion queue.
func OpenVerbs(device string) *Verbs {
	v := &Verbs{Err: errors.New("no uverbs file for " + device)}
	files, _ := filepath.Glob("/sys/class/infiniband_verbs/uverbs*/ibdev")
	for _, file := range files {
		if name, _ := os.ReadFile(file); strings.TrimSpace(string(name)) == device {
			v.FD, v.Err = unix.Open("/dev/infiniband/"+filepath.Base(filepath.Dir(file)), unix.O_RDWR|unix.O_CLOEXEC, 0)
		}
	}
	v.memory = v.allocate(4096)
	const getContext, allocPD, createCQ = 0, 3, 18
	v.command(getContext, v.response())
	v.pd = v.command(allocPD, v.response())
	v.cq = v.command(createCQ, v.response(), 0, pair(16, 0), pair(1<<32-1, 0))
	return v
}

func pair(low, high uint32) uint64 { return uint64(high)<<32 | uint64(low) }

func address(memory []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory)))) }

func (v *Verbs) response() uint64 { return address(v.memory) }

func (v *Verbs) allocate(size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	v.Err = errors.Join(v.Err, err)
	return memory
}

// command returns the first word of the response, which is a handle.
func (v *Verbs) command(number uint32, body ...uint64) uint32 {
	if v.Err != nil {
		return 0
	}
	const responseWords = 32
	request, _ := binary.Append(nil, binary.NativeEndian, append([]uint64{pair(number, responseWords<<16|uint32(2+2*len(body)))}, body...))
	if _, err := unix.Write(v.FD, request); err != nil {
		v.Err = fmt.Errorf("uverbs command %d: %w", number, err)
	}
	return binary.NativeEndian.Uint32(v.memory)
}

// QueuePair makes a reliable connection's queue pair on port 1, and returns its number.
func (v *Verbs) QueuePair() uint32 {
	const createQP, modifyQP, typeRC, stateInit, stateAccessKeyAndPort = 24, 26, 2, 1, 0x39
	handle := v.command(createQP, v.response(), 0, pair(v.pd, v.cq), pair(v.cq, 0), pair(1, 1), pair(1, 1), pair(0, typeRC<<8))
	number := binary.NativeEndian.Uint32(v.memory[4:])
	var modify [14]uint64
	modify[8], modify[12], modify[13] = pair(handle, stateAccessKeyAndPort), stateInit, 1
	v.command(modifyQP, modify[:]...)
	return number
}

// Region registers memory.
func (v *Verbs) Region(size int) {
	const registerMR, localWrite = 9, 1
	start := address(v.allocate(size))
	v.command(registerMR, v.response(), start, uint64(size), start, pair(v.pd, localWrite))
}

// The methods of a counters object.
const (
	CreateCounters  = 0
	DestroyCounters = 1
)

// Counters calls one, and returns the object's handle.
func (v *Verbs) Counters(method uint16, handle uint32) uint32 {
	const object, mlx5, mandatory, verbsIoctl = 15, 1, 1, 0xc0181b01
	request := [5]uint64{pair(40|object<<16, uint32(method)|1<<16), 0, mlx5, pair(0, mandatory), uint64(handle)}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(v.FD), verbsIoctl, uintptr(unsafe.Pointer(&request))); errno != 0 {
		v.Err = errors.Join(v.Err, fmt.Errorf("counters method %d: %w", method, errno))
	}
	return uint32(request[4])
}
