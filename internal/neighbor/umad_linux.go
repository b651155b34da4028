package neighbor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/topology"
)

// This file talks to the module ib_umad, as Documentation/infiniband/user_mad.rst and include/uapi/rdma/ib_user_mad.h describe.

const (
	umadClass = "sys/class/infiniband_mad"

	// registerAgent is IB_USER_MAD_REGISTER_AGENT2, which has this number on every architecture.
	registerAgent = 0xc0281b04

	// These describe struct ib_user_mad_hdr, which comes before each datagram. The LID is big-endian, and the rest in the
	// host's order. The fields that stay zero choose queue pair 0, and no retry.
	headerSize    = 64
	headerAgent   = 0
	headerStatus  = 4
	headerTimeout = 8
	headerLID     = 28

	// answerTimeout is generous for one hop, because there is no second try.
	answerTimeout = 500 * time.Millisecond
	// pollTimeout is our own limit. The kernel reports that answerTimeout has passed, but it does not report a send that fails.
	pollTimeout = 2 * answerTimeout
)

// umad is a port's open umad device.
type umad struct {
	fd    host.Descriptor
	agent uint32
}

// openUmad sends nothing.
func openUmad(live *host.Live, port Port) (*umad, error) {
	path, err := findUmad(live, port)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	device := &umad{fd: host.Descriptor(fd)}
	if err := device.register(); err != nil {
		device.close()
		return nil, err
	}
	return device, nil
}

// findUmad returns the path of the port's node. The class also has the issm devices, and to open one of those would
// tell the fabric that this port runs a subnet manager.
func findUmad(live *host.Live, port Port) (string, error) {
	entries, err := live.List(umadClass)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errNoModule
	}
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		read := func(file string) string {
			content, _ := live.ReadFile(umadClass+"/"+entry.Name+"/"+file, nil) // A device that has just gone matches nothing.
			return string(text.Trim(content))
		}
		if !strings.HasPrefix(entry.Name, "umad") || read("ibdev") != port.Device || read("port") != strconv.Itoa(port.Number) {
			continue
		}
		// The name may have passed to another device since the port was read.
		if id, _ := live.Identify(topology.DeviceClass + "/" + port.Device); id != port.DeviceID {
			break
		}
		path := live.Root() + "dev/infiniband/" + entry.Name
		return path, checkNode(path, read("dev"))
	}
	return "", fs.ErrNotExist
}

// checkNode compares a node with its numbers in sysfs, as "231:0". A container's nodes are copies, and can be outdated.
func checkNode(path, numbers string) error {
	var node unix.Stat_t
	if err := unix.Lstat(path, &node); err != nil {
		return err
	}
	device := uint64(node.Rdev) //nolint:unconvert // It is narrower on some architectures.
	if node.Mode&unix.S_IFMT != unix.S_IFCHR || fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device)) != numbers {
		return errOtherDevice
	}
	return nil
}

// register makes an agent on queue pair 0 that has no class. It gets the replies to its own queries and nothing else,
// so it takes nothing away from a subnet manager on this host.
func (u *umad) register() error {
	// This is struct ib_user_mad_reg_req2, in whose first field the kernel returns the agent's number.
	var request [10]uint32
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(u.fd), registerAgent, uintptr(unsafe.Pointer(&request)))
	switch errno {
	case 0:
		u.agent = request[0]
		return nil
	case unix.EPROTONOSUPPORT:
		// The port has no queue pair 0, like most virtual functions that were passed to a virtual machine.
		return fs.ErrNotExist
	}
	return errno
}

// exchange sends one datagram, once, and waits for its reply.
func (u *umad) exchange(request []byte) ([]byte, error) {
	message := make([]byte, headerSize+smpSize)
	binary.NativeEndian.PutUint32(message[headerAgent:], u.agent)
	binary.NativeEndian.PutUint32(message[headerTimeout:], uint32(answerTimeout.Milliseconds()))
	binary.BigEndian.PutUint16(message[headerLID:], permissiveLID)
	copy(message[headerSize:], request)
	if _, err := unix.Write(int(u.fd), message); err != nil {
		return nil, err
	}
	if err := u.waitForReply(); err != nil {
		return nil, err
	}
	size, err := u.fd.Read(message)
	switch {
	case err != nil:
		return nil, err
	case size < headerSize:
		return nil, errBadReply
	case binary.NativeEndian.Uint32(message[headerStatus:]) != 0:
		// The only status that the kernel gives is ETIMEDOUT (send_handler in drivers/infiniband/core/user_mad.c).
		return nil, ErrNoAnswer
	}
	return message[headerSize:size], nil
}

func (u *umad) waitForReply() error {
	deadline := time.Now().Add(pollTimeout)
	for {
		left := max(time.Until(deadline), 0)
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(u.fd), Events: unix.POLLIN}}, int(left.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err == nil && ready == 0 {
			return ErrNoAnswer
		}
		return err
	}
}

// close also ends the agent.
func (u *umad) close() { _ = unix.Close(int(u.fd)) }
