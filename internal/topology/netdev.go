package topology

import (
	"errors"
	"math"
	"strconv"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

// isUnanswered reports whether err is how the kernel says that a netdev has no such value, or none while it is down.
func isUnanswered(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// Speed returns a netdev's speed in bits a second, or 0 if it has none, as without a link. A bond's is the sum over
// its members that can send now. The error is absent if the file is missing, as it is in most copies of sysfs.
// The file is that of speed_show in net/core/net-sysfs.c.
//
// It takes the RTNL lock, and may ask each member's firmware.
func Speed(h *host.Host, netdev string) (uint64, error) {
	path := netdevDir(netdev) + "/speed"
	// This bypasses the host's back-off, which would hide the speed of a link that has just come up.
	content, err := h.Kernel().ReadFile(path, nil)
	if isUnanswered(err) {
		return 0, nil
	}
	if err != nil {
		return 0, fault.Wrap("/"+path, err)
	}
	word := string(text.Trim(content))
	megabits, ok := text.Uint32(word)
	// An unknown speed is -1, which older kernels print as an unsigned number. Both parse to the same value.
	if ok && megabits == math.MaxUint32 {
		return 0, nil
	}
	if !ok {
		return 0, fault.Malformed("/"+path, "megabits a second", word)
	}
	return uint64(megabits) * 1e6, nil
}

// IsDown reports whether the kernel knows that the carrier has no link.
func (c Carrier) IsDown(h *host.Host) bool {
	down, _ := isDown(h, c.Name)
	return down
}

// isDown reads operstate, whose values are listed in Documentation/networking/operstates.rst. The file carrier would
// say the same, but newer kernels take the RTNL lock for it.
func isDown(h *host.Host, netdev string) (bool, error) {
	var buffer [32]byte
	content, err := h.Read(netdevDir(netdev)+"/operstate", buffer[:])
	state := string(text.Trim(content))
	return state == "down" || state == "lowerlayerdown", err
}

// NetdevState says whether a netdev has been set up, and whether it has a link.
type NetdevState int

const (
	// NetdevDisabled means that the netdev has not been set up.
	NetdevDisabled NetdevState = iota
	// NetdevWithoutLink means that it has been set up, and has no link.
	NetdevWithoutLink
	// NetdevHasLink means that it has been set up, and is not known to lack a link.
	NetdevHasLink
)

// ReadNetdevState reads a netdev's flags and operstate, which Documentation/ABI/testing/sysfs-class-net describes.
func ReadNetdevState(h *host.Host, netdev string) (NetdevState, error) {
	const flagUp = 0x1 // IFF_UP in include/uapi/linux/if.h
	path := netdevDir(netdev) + "/flags"
	content, err := h.Text(path)
	if err != nil {
		return NetdevDisabled, err
	}
	flags, ok := text.Hex(content, 32)
	if !ok {
		return NetdevDisabled, fault.Malformed("/"+path, "hexadecimal flags", content)
	}
	if flags&flagUp == 0 {
		return NetdevDisabled, nil
	}
	down, err := isDown(h, netdev)
	if down || err != nil {
		return NetdevWithoutLink, err
	}
	return NetdevHasLink, nil
}

// NetdevsAreElsewhere reports whether the netdevs in the root's sysfs are known to be in another network namespace than
// our sockets, as in a container that has the host's /sys and /proc but a network of its own.
func NetdevsAreElsewhere(h *host.Host) bool {
	if !h.IsLive() {
		return false
	}
	// Each network namespace has its own file dev, with its own inode number (net/core/net-procfs.c).
	// Under a host's root, proc/net is that of the host's first process, while thread-self is still ours.
	inRoot, rootErr := h.Kernel().Identify("proc/net/dev")
	ours, oursErr := h.Kernel().Identify("proc/thread-self/net/dev")
	return rootErr == nil && oursErr == nil && inRoot != ours
}

// AppendLinkMark appends a fingerprint of the members' links, which is cheap to read. It changes whenever the speeds may
// have: when a member's link has come or gone, or a member has begun or ceased to send for its bond.
func (c Carrier) AppendLinkMark(mark []byte, h *host.Host) []byte {
	files := []string{"/carrier_changes"}
	if c.IsBond() {
		files = append(files, "/bonding_slave/mii_status", "/bonding_slave/state")
	}
	var buffer [32]byte
	for _, member := range c.Members {
		for _, file := range files {
			content, _ := h.Read(netdevDir(member)+file, buffer[:])
			mark = append(mark, content...)
		}
	}
	return mark
}

// IPoIBNetdev returns the netdev that IPoIB has made for a port, or "" if there is none that our sockets can reach.
// Those for further partitions have the file parent (drivers/infiniband/ulp/ipoib/ipoib_vlan.c).
func IPoIBNetdev(h *host.Host, device string, port int) string {
	netdevs, _ := h.List(deviceDir(device) + "/device/net")
	if len(netdevs) == 0 || NetdevsAreElsewhere(h) {
		return ""
	}
	for _, netdev := range netdevs {
		// dev_port counts from 0.
		number, _ := h.Text(netdevDir(netdev.Name) + "/dev_port")
		if number == strconv.Itoa(port-1) && !h.Exists(netdevDir(netdev.Name)+"/parent") {
			return netdev.Name
		}
	}
	return ""
}
