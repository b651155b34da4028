//go:build lab

package guest

import (
	"encoding/binary"
	"net"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Cable is a pair of veths. One end is a netdev of the host under test, and the test plays the switch at the other.
type Cable struct {
	t testing.TB
	// Netdev is the host's end, and SwitchPort the other.
	Netdev, SwitchPort string
}

// AddCable adds a cable with a link, until the test ends. Neither end has IPv6, so the kernel sends nothing of its own on it.
func AddCable(t testing.TB, netdev, switchPort string) *Cable {
	t.Helper()
	LoadModules(t, "veth")
	Sh(t, `/bin/ip link add %[1]s type veth peer name %[2]s
		for end in %[1]s %[2]s; do echo 1 >/proc/sys/net/ipv6/conf/$end/disable_ipv6; /bin/ip link set $end up; done`, netdev, switchPort)
	Undo(t, "/bin/ip link delete %s", netdev)
	return &Cable{t: t, Netdev: netdev, SwitchPort: switchPort}
}

// AddSoftRoCE adds a Soft-RoCE device on a netdev, until the test ends.
//
// It unloads rds_rdma, which [NewRDS] loads again. That module frees what it has on a device in the background
// (rds_ib_dev_put in net/rds/ib.c), and may do so after the device has been deleted.
func AddSoftRoCE(t testing.TB, device, netdev string) {
	t.Helper()
	Sh(t, "if [ -e /sys/module/rds_rdma ]; then rmmod rds_rdma; fi")
	Sh(t, "modprobe -a crc32_generic rdma_rxe; rdma link add %s type rxe netdev %s", device, netdev)
	Undo(t, "rdma link delete %s", device)
}

// SwitchAddress is the chassis ID in the frames of [Cable.Advertise].
const SwitchAddress = "02:00:5e:10:00:01"

// Advertise sends an LLDP frame from the switch's port. The lifetime is in seconds.
func (c *Cable) Advertise(systemName string, lifetime uint16) {
	c.t.Helper()
	address, err := net.ParseMAC(SwitchAddress)
	Must(c.t, err)
	frame := append([]byte{0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e}, address...)
	frame = binary.BigEndian.AppendUint16(frame, unix.ETH_P_LLDP)
	addField := func(kind int, value []byte) {
		frame = binary.BigEndian.AppendUint16(frame, uint16(kind<<9|len(value)))
		frame = append(frame, value...)
	}
	const (
		end, chassis, port, timeToLive, name = 0, 1, 2, 3, 5
		byAddress, byInterfaceName           = 4, 5
	)
	addField(chassis, append([]byte{byAddress}, address...))
	addField(port, append([]byte{byInterfaceName}, c.SwitchPort...))
	addField(timeToLive, binary.BigEndian.AppendUint16(nil, lifetime))
	addField(name, []byte(systemName))
	addField(end, nil)

	from, err := net.InterfaceByName(c.SwitchPort)
	Must(c.t, err)
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	Must(c.t, err)
	defer func() { _ = unix.Close(fd) }()
	Must(c.t, unix.Sendto(fd, frame, 0, &unix.SockaddrLinklayer{Ifindex: from.Index}))
}

// FramesFromHost returns how many frames the host's end has sent.
func (c *Cable) FramesFromHost() int64 {
	c.t.Helper()
	return After(c.t, "frames "+ReadFile(c.t, "/sys/class/net/"+c.Netdev+"/statistics/tx_packets"), "frames")
}

// HasListener reports whether the host's end has joined LLDP's group, without which a real adapter would drop the frames.
func (c *Cable) HasListener() bool {
	c.t.Helper()
	for line := range strings.Lines(ReadFile(c.t, "/proc/net/dev_mcast")) {
		if words := strings.Fields(line); slices.Contains(words, c.Netdev) && slices.Contains(words, "0180c200000e") {
			return true
		}
	}
	return false
}
