package neighbor

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

const (
	// queueSize is what the kernel may hold for a socket, and it doubles this for its own accounts. That is some dozens
	// of frames, of which a switch sends two a minute. It drops those that do not fit.
	queueSize = 32 << 10
	// maxFrameSize is that of a jumbo frame.
	maxFrameSize = 9216
)

// These are what receive gives in place of a frame.
const (
	errQueueEmpty = unix.EAGAIN
	// errWasSetDown comes once after the netdev has been set down. The socket goes on when it is set up again.
	errWasSetDown = unix.ENETDOWN
)

// packetSocket receives the LLDP frames of one netdev; see packet(7). Nothing is ever written to it.
//
// It is bound to LLDP's protocol, so other traffic costs it nothing. For the same reason it is not given the frames
// that this host sends, such as lldpd's (dev_queue_xmit_nit in net/core/dev.c).
type packetSocket struct {
	fd    int
	frame [maxFrameSize]byte
}

func openPacketSocket(netdevIndex int) (*packetSocket, error) {
	// Where af_packet is a module that is not loaded, asking for a socket would load it.
	if err := unix.Access("/proc/self/net/packet", unix.F_OK); err != nil {
		return nil, err
	}
	// Without a protocol the socket receives nothing until it is bound, and so no frame of another netdev.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EAFNOSUPPORT) {
		return nil, errFamilyForbidden // The kernel has it, so this is a filter such as systemd's RestrictAddressFamilies.
	}
	if err != nil {
		return nil, err
	}
	if err := subscribe(fd, netdevIndex); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &packetSocket{fd: fd}, nil
}

func subscribe(fd, netdevIndex int) error {
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, queueSize); err != nil {
		return err
	}
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_LLDP))
	if err := unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: protocol, Ifindex: netdevIndex}); err != nil {
		return err
	}
	// An adapter drops the frames of a group that nobody has joined.
	group := unix.PacketMreq{Ifindex: int32(netdevIndex), Type: unix.PACKET_MR_MULTICAST, Alen: macSize}
	copy(group.Address[:], nearestBridge[:])
	return unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &group)
}

// netdevAddress returns the netdev's own address. A socket whose netdev has left the network namespace stays unbound,
// even if that comes back (packet_notifier in net/packet/af_packet.c).
func (s *packetSocket) netdevAddress() (address []byte, isBound bool) {
	name, _ := unix.Getsockname(s.fd)
	link, ok := name.(*unix.SockaddrLinklayer)
	if !ok || link.Ifindex <= 0 {
		return nil, false
	}
	return link.Addr[:macSize], true
}

// receive never waits. The frame is valid until the next call.
//
// It does not say when the frame arrived. As soon as one socket asks for that, the kernel reads the clock for every
// packet that the host receives (net_enable_timestamp in net/core/dev.c).
func (s *packetSocket) receive() ([]byte, error) {
	size, err := unix.Read(s.fd, s.frame[:])
	if err != nil {
		return nil, err
	}
	return s.frame[:size], nil
}

// closeSoon does not wait, because leaving the group takes the RTNL lock (packet_flush_mclist in net/packet/af_packet.c).
// Sources are closed under the engine's lock, so a netdev that held RTNL would otherwise stop all collections.
func (s *packetSocket) closeSoon() {
	go func() { _ = unix.Close(s.fd) }()
}
