package topology

import (
	"errors"
	"math"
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
// its members that can send now. The error is absent if the file is, as in most copies of sysfs.
//
// It takes the RTNL lock, and may ask each member's firmware.
func Speed(host *host.Host, netdev string) (uint64, error) {
	path := netdevDir(netdev) + "/speed"
	// This goes past the host's back-off, which would hide the speed of a link that has just come up.
	content, err := host.Kernel().ReadFile(path, nil)
	if isUnanswered(err) {
		return 0, nil
	}
	if err != nil {
		return 0, fault.Wrap("/"+path, err)
	}
	word := string(text.Trim(content))
	megabits, ok := text.Uint32(word)
	// An unknown speed is -1, which older kernels print without its sign.
	if word == "-1" || ok && megabits == math.MaxUint32 {
		return 0, nil
	}
	if !ok {
		return 0, fault.Malformed("/"+path, "megabits a second", word)
	}
	return uint64(megabits) * 1e6, nil
}

// IsDown reports whether the kernel knows that the carrier has no link.
func (c Carrier) IsDown(host *host.Host) bool {
	// The file carrier would say the same, but takes the RTNL lock.
	var buffer [32]byte
	content, _ := host.Read(netdevDir(c.Name)+"/operstate", buffer[:])
	state := string(text.Trim(content))
	return state == "down" || state == "lowerlayerdown"
}

// AppendLinkMark appends bytes that differ from the last ones whenever the speeds may have changed: a member's link has
// come or gone, or a member has begun or ceased to send for its bond.
func (c Carrier) AppendLinkMark(mark []byte, host *host.Host) []byte {
	files := []string{"/carrier_changes"}
	if c.IsBond() {
		files = append(files, "/bonding_slave/mii_status", "/bonding_slave/state")
	}
	var buffer [32]byte
	for _, member := range c.Members {
		for _, file := range files {
			content, _ := host.Read(netdevDir(member)+file, buffer[:])
			mark = append(mark, content...)
		}
	}
	return mark
}
