//go:build lab

package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Verbs is an open device of rxe or mlx5. It speaks the kernel's own interface, since libibverbs would need cgo and keeps the
// handle of a counters object to itself. The layouts are those of include/uapi/rdma/ib_user_verbs.h and mlx5-abi.h.
// After its first failure it does nothing; Err has that failure.
type Verbs struct {
	FD  int
	Err error

	isMLX5   bool
	response []byte
	// queues is the memory that mlx5 wants for every queue and doorbell. No work is ever posted, so all can share it.
	queues []byte
	pd, cq uint32
	// mapped has the queues that the kernel shares with us. Each keeps the context alive.
	mapped [][]byte
}

// The commands of the write interface.
const (
	getContext  = 0
	allocPD     = 3
	registerMR  = 9
	createCQ    = 18
	createQP    = 24
	modifyQP    = 26
	createFlow  = 1<<31 | 50
	destroyFlow = 1<<31 | 51
)

// The types of queue pair.
const (
	reliableConnection = 2
	rawPacket          = 8
)

const pageSize = 4096

// OpenVerbs makes a context with a protection domain and a completion queue.
func OpenVerbs(device string) *Verbs {
	v := &Verbs{Err: errors.New("no uverbs file for " + device)}
	files, _ := filepath.Glob("/sys/class/infiniband_verbs/uverbs*/ibdev")
	for _, file := range files {
		name, _ := os.ReadFile(file)
		if strings.TrimSpace(string(name)) == device {
			v.FD, v.Err = unix.Open("/dev/infiniband/"+filepath.Base(filepath.Dir(file)), unix.O_RDWR|unix.O_CLOEXEC, 0)
		}
	}
	driver, _ := os.Readlink("/sys/class/infiniband/" + device + "/device/driver")
	v.isMLX5 = filepath.Base(driver) == "mlx5_core"
	v.response = v.allocate(pageSize)
	v.queues = v.allocate(pageSize)

	const (
		doorbellRegisters = 2
		cqeVersion        = 1
	)
	v.command(getContext, nil, v.forMLX5(pair(doorbellRegisters, 0), 0, cqeVersion, 0))
	v.pd = v.command(allocPD, nil, nil)
	const (
		entries   = 16
		noChannel = 1<<32 - 1
		entrySize = 64
	)
	v.cq = v.command(createCQ, []uint64{0, pair(entries, 0), pair(noChannel, 0)}, v.forMLX5(address(v.queues), address(v.queues), entrySize, 0))
	return v
}

// pair puts two 32-bit fields into one word of a request.
func pair(first, second uint32) uint64 { return uint64(second)<<32 | uint64(first) }

func address(memory []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory)))) }

// allocate returns memory that Go will not move, so that the kernel can be given its address.
func (v *Verbs) allocate(size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	v.Err = errors.Join(v.Err, err)
	return memory
}

// forMLX5 returns the driver's part of a request. rxe needs none.
func (v *Verbs) forMLX5(words ...uint64) []uint64 {
	if !v.isMLX5 {
		return nil
	}
	return words
}

func (v *Verbs) write(number uint32, words []uint64) {
	if v.Err != nil {
		return
	}
	request, _ := binary.Append(nil, binary.NativeEndian, words)
	if _, err := unix.Write(v.FD, request); err != nil {
		v.Err = fmt.Errorf("uverbs command %#x: %w", number, err)
	}
}

// responseWord returns one of the 32-bit words of the last response.
func (v *Verbs) responseWord(index int) uint32 {
	return binary.NativeEndian.Uint32(v.response[4*index:])
}

// header begins a request. Its sizes are in units of four bytes, or of eight for an extended command.
func header(number uint32, requestSize, responseSize int) uint64 {
	return pair(number, uint32(responseSize<<16|requestSize))
}

// command sends a request that begins with the address of its response. It returns the response's first word, which is a handle.
func (v *Verbs) command(number uint32, body, driverData []uint64) uint32 {
	const responseSize = 32
	words := slices.Concat([]uint64{0, address(v.response)}, body, driverData)
	words[0] = header(number, 2*len(words), responseSize)
	v.write(number, words)
	return v.responseWord(0)
}

func (v *Verbs) createQueuePair(qpType, sendSlots uint32) (handle, number uint32) {
	const (
		receiveSlots       = 4
		logReceiveSlotSize = 4
	)
	body := []uint64{0, pair(v.pd, v.cq), pair(v.cq, 0), pair(sendSlots, receiveSlots), pair(1, 1), pair(0, qpType<<8)}
	driverData := v.forMLX5(address(v.queues), address(v.queues), pair(sendSlots, receiveSlots), pair(logReceiveSlotSize, 0), 0, 0)
	return v.command(createQP, body, driverData), v.responseWord(1)
}

// QueuePair makes a reliable connection's queue pair on port 1, and returns its number.
func (v *Verbs) QueuePair() uint32 {
	handle, number := v.createQueuePair(reliableConnection, 1)
	v.change(queuePairChange{Handle: handle, Mask: maskInit, State: stateInit, Port: 1})
	return number
}

// Region registers a memory region of this size.
func (v *Verbs) Region(size int) {
	const localWrite = 1
	start := address(v.allocate(size))
	v.command(registerMR, []uint64{start, uint64(size), start, pair(v.pd, localWrite)}, nil)
}

// CreateCounters makes a counters object, and returns its handle.
func (v *Verbs) CreateCounters() uint32 { return v.countersMethod(0, 0) }

// DestroyCounters destroys a counters object to which no flow is attached.
func (v *Verbs) DestroyCounters(handle uint32) { v.countersMethod(1, handle) }

// countersMethod uses the ioctl interface of rdma_user_ioctl_cmds.h, with the object's handle as the one attribute.
func (v *Verbs) countersMethod(method uint16, handle uint32) uint32 {
	const (
		size       = 40
		object     = 15
		attributes = 1
		mlx5       = 1
		mandatory  = 1
		verbsIoctl = 0xc0181b01
	)
	request := [5]uint64{pair(size|object<<16, uint32(method)|attributes<<16), 0, mlx5, pair(0, mandatory), uint64(handle)}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(v.FD), verbsIoctl, uintptr(unsafe.Pointer(&request))); errno != 0 {
		v.Err = errors.Join(v.Err, fmt.Errorf("counters method %d: %w", method, errno))
	}
	return uint32(request[4])
}

// FlowCount is what a slot of a counters object counts.
type FlowCount uint32

// The values of the kernel's enum ib_flow_counters_description.
const (
	CountPackets FlowCount = 0
	CountBytes   FlowCount = 1
)

// AttachFlow steers the frames for one MAC address to a new raw packet queue pair of a RoCE port, with an action that
// counts them in these slots. It returns the flow's handle.
func (v *Verbs) AttachFlow(counters uint32, slots ...FlowCount) uint32 {
	qp, _ := v.createQueuePair(rawPacket, 0)

	const (
		ethernetSpec   = 0x20
		countSpec      = 0x1003
		ethernetSize   = 40
		countSize      = 16
		allOfAnAddress = 1<<48 - 1
	)
	destination := 0x02 | uint64(counters)<<40 // locally administered, and different for each object
	specs := []uint64{
		pair(ethernetSpec, ethernetSize), destination, 0, allOfAnAddress, 0,
		pair(countSpec, countSize), pair(counters, 0),
	}
	const (
		normalFlow = 0
		specCount  = 2
		port       = 1
	)
	body := append([]uint64{pair(0, qp), pair(normalFlow, ethernetSize+countSize), pair(specCount|port<<24, 0)}, specs...)

	// mlx5 learns only now what each slot is for.
	descriptions := v.allocate(pageSize)
	for index, count := range slots {
		binary.NativeEndian.PutUint64(descriptions[8*index:], pair(uint32(count), uint32(index)))
	}
	driverData := []uint64{pair(1, 0), address(descriptions), pair(uint32(len(slots)), 0)}

	v.write(createFlow, slices.Concat([]uint64{header(createFlow, len(body), 1), address(v.response), uint64(len(driverData))}, body, driverData))
	return v.responseWord(1)
}

// DetachFlow destroys a flow.
func (v *Verbs) DetachFlow(handle uint32) {
	v.write(destroyFlow, []uint64{header(destroyFlow, 1, 0), 0, 0, pair(0, handle)})
}
