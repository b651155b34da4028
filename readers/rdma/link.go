package rdma

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

// StateActive is the only state in which a port carries traffic.
const StateActive = 4

// Status is the state of a port, in the kernel's numbers. One that could not be read is -1.
type Status struct {
	State         int // 1 down, 2 init, 3 armed, 4 active
	PhysicalState int // 2 polling, 3 disabled, 5 link up, 6 error recovery
	LinkLayer     string
	Netdev        string
	// NetdevElsewhere means that Netdev is in another network namespace: here the name may be another interface's.
	NetdevElsewhere bool
}

// Rate is a port's nominal speed. A port that is down has one too. On Ethernet it is the nearest that the driver finds
// among InfiniBand's speeds, and on a bond that of one member, so the netdev's speed is to be preferred.
type Rate struct {
	BitsPerSecond uint64
	Lanes         int // 0 if unknown
}

type link struct {
	state, physicalState, rate, ndev *host.File
	reply                            nldev.Status
	netlink                          host.Backoff
	netlinkWorked                    bool
	lastState                        int
	layer                            string
}

func (l *link) close() {
	l.state.Close()
	l.physicalState.Close()
	l.rate.Close()
	l.ndev.Close()
}

func (p *Port) file(file **host.File, name string) *host.File {
	if *file == nil {
		*file = p.device.host.File(p.dir + "/" + name)
	}
	return *file
}

// Status asks the driver, once through netlink or twice through sysfs. Many Ethernet drivers take the RTNL lock for it.
func (p *Port) Status() (Status, error) {
	l := &p.link
	if l.layer == "" || !p.device.settled() {
		l.layer, _ = p.device.host.Text(p.dir + "/link_layer")
	}
	status := Status{State: -1, PhysicalState: -1, LinkLayer: l.layer}
	err := p.statusFromNetlink(&status)
	viaNetlink := err == nil
	if !viaNetlink && !l.netlinkWorked {
		err = errors.Join(
			readState(p.file(&l.state, "state"), &status.State),
			readState(p.file(&l.physicalState, "phys_state"), &status.PhysicalState))
	}
	if status.State >= 0 && status.State != l.lastState { // a port without a cable may have refused its rate for hours
		l.rate.Close()
		l.rate, l.lastState = nil, status.State
	}
	if status.Netdev == "" && status.LinkLayer != "InfiniBand" {
		// An unused slot gives EINVAL, which is no fault.
		_ = p.file(&l.ndev, "gid_attrs/ndevs/0").Parse("a name", func(content []byte) bool {
			status.Netdev = string(content)
			return true
		})
		status.NetdevElsewhere = status.Netdev != "" && p.device.host.IsLive() && (viaNetlink || !p.device.hasIndex && fault.IsAbsent(p.device.netlinkErr))
	}
	return status, err
}

func (p *Port) statusFromNetlink(status *Status) error {
	l := &p.link
	if !p.device.hasIndex {
		return p.device.netlinkErr
	}
	if err := l.netlink.Waiting(); err != nil {
		return err
	}
	reply, err := p.device.host.Kernel().PortStatus(p.address, l.reply)
	if err != nil {
		return l.netlink.Failed(fault.Wrap(p.subject("state"), err))
	}
	l.netlink.Succeeded()
	l.reply, l.netlinkWorked = reply, true
	status.State, status.PhysicalState, status.Netdev = int(reply.State), int(reply.PhysicalState), reply.Netdev
	return nil
}

func readState(file *host.File, state *int) error {
	return file.Parse(`a state such as "4: ACTIVE"`, func(content []byte) bool {
		digits, _, _ := strings.Cut(string(content), ":")
		number, ok := text.Uint(digits)
		if ok = ok && number <= math.MaxUint8; ok {
			*state = int(number)
		}
		return ok
	})
}

// Rate asks the driver for the port's speed. The error is [readers.ErrAbsent] if it says that there is none.
func (p *Port) Rate() (rate Rate, err error) {
	err = p.file(&p.link.rate, "rate").Parse(`a rate such as "100 Gb/sec (4X EDR)"`, func(content []byte) (ok bool) {
		rate, ok = parseRate(string(content))
		return ok
	})
	if err == nil && rate.BitsPerSecond == 0 {
		return Rate{}, errNoRate
	}
	return rate, err
}

var errNoRate = fault.Absent("rate", "the port has no speed", "")

func parseRate(content string) (Rate, bool) {
	// Zero needs no unit. An older vendor driver gives "0 GB/sec" for an empty cage.
	if first, _, _ := strings.Cut(content, " "); first == "0" {
		return Rate{}, true
	}
	number, rest, found := strings.Cut(content, "Gb/sec")
	gigabits, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if valid := found && err == nil && gigabits >= 0 && gigabits < 1e6; !valid {
		return Rate{}, false
	}
	rate := Rate{BitsPerSecond: uint64(math.Round(gigabits * 1e9))}
	lanes, _, _ := strings.Cut(strings.TrimLeft(rest, " \t("), "X")
	if count, ok := text.Uint(lanes); ok && count <= math.MaxUint8 {
		rate.Lanes = int(count)
	}
	return rate, true
}
