package rdma

import (
	"errors"
	"math"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Status is the state of a port, in the kernel's numbers.
type Status struct {
	// State is a constant such as [StateActive], or [StateUnknown] if it could not be read.
	State int
	// PhysicalState is a constant such as [PhysicalStateLinkUp], or [StateUnknown] if it could not be read.
	PhysicalState int
	// LinkLayer is "InfiniBand" or "Ethernet" as a rule.
	LinkLayer string
	// Netdev is the name of the port's network interface, if it has one.
	Netdev string
	// NetdevElsewhere means that Netdev is in another network namespace: here the name may be another interface's.
	NetdevElsewhere bool
	// LID is an InfiniBand port's local identifier, and ManagerLID that of its subnet manager.
	// They are 0 if the port has none, and where netlink cannot be used.
	LID, ManagerLID int
}

// link is what a Port keeps between calls of Status and Rate.
type link struct {
	state, physicalState, rate, ndev *host.File
	reply                            nldev.Status
	netlink                          host.Backoff
	netlinkWorked                    bool
	lastState                        int
	layer                            string
	software                         softwareLink
}

func (l *link) close() {
	l.state.Close()
	l.physicalState.Close()
	l.rate.Close()
	l.ndev.Close()
}

// file returns the port's file of that name, which it makes on first use.
func (p *Port) file(file **host.File, name string) *host.File {
	if *file == nil {
		*file = p.device.host.File(p.dir + "/" + name)
	}
	return *file
}

// Status asks the driver, once through netlink or twice through sysfs. Many Ethernet drivers take the RTNL lock for it.
//
// Soft-RoCE and software iWARP write to the kernel's log whenever they are asked about a port whose netdev has no
// speed. The status of such a port is taken from its netdev instead.
func (p *Port) Status() (Status, error) {
	l := &p.link
	if l.layer == "" || !p.device.settled() {
		l.layer, _ = p.device.host.Text(p.dir + "/link_layer")
	}
	if status, ok := p.statusFromNetdev(); ok {
		status.LinkLayer = l.layer
		return status, nil
	}

	status := Status{State: StateUnknown, PhysicalState: StateUnknown, LinkLayer: l.layer}
	err := p.statusFromNetlink(&status)
	viaNetlink := err == nil
	// Once netlink has worked, its failure is the driver's, and the files would fail too.
	if !viaNetlink && !l.netlinkWorked {
		err = errors.Join(
			readState(p.file(&l.state, "state"), &status.State),
			readState(p.file(&l.physicalState, "phys_state"), &status.PhysicalState))
	}
	if status.State != StateUnknown && status.State != l.lastState {
		// A port without a cable may have refused its rate for hours. A new file starts without that back-off.
		l.rate.Close()
		l.rate = nil
		l.lastState = status.State
	}
	if status.Netdev == "" && status.LinkLayer != "InfiniBand" {
		// Netlink names only a netdev of our own network namespace, while sysfs names any.
		status.Netdev = p.netdevFromGID()
		hiddenFromNetlink := viaNetlink || !p.device.hasIndex && fault.IsAbsent(p.device.netlinkErr)
		status.NetdevElsewhere = status.Netdev != "" && p.device.host.IsLive() && hiddenFromNetlink
	}
	return status, err
}

// netdevFromGID returns the netdev of the port's first GID, or "". The kernel answers from its own table, without the
// driver (show_port_gid_attr_ndev in drivers/infiniband/core/sysfs.c).
func (p *Port) netdevFromGID() string {
	var netdev string
	// An unused entry of the table gives EINVAL, which is no failure.
	_ = p.file(&p.link.ndev, "gid_attrs/ndevs/0").Parse("a name", func(content []byte) bool {
		netdev = string(content)
		return true
	})
	return netdev
}

func (p *Port) statusFromNetlink(status *Status) error {
	l := &p.link
	if !p.device.hasIndex {
		return p.device.netlinkErr
	}
	if err := l.netlink.Waiting(); err != nil {
		return err
	}
	reply, err := nldev.PortStatus.AskAgain(p.device.host, p.address, l.reply)
	if err != nil {
		return l.netlink.Failed(fault.Wrap(p.subject("state"), err))
	}
	l.netlink.Succeeded()
	l.reply = reply
	l.netlinkWorked = true
	status.State = int(reply.State)
	status.PhysicalState = int(reply.PhysicalState)
	status.Netdev = reply.Netdev
	status.LID = int(reply.LID)
	status.ManagerLID = int(reply.ManagerLID)
	return nil
}

// readState parses what state_show and phys_state_show in drivers/infiniband/core/sysfs.c print.
func readState(file *host.File, state *int) error {
	return file.Parse(`a state such as "4: ACTIVE"`, func(content []byte) bool {
		digits, _, _ := strings.Cut(string(content), ":")
		number, ok := text.Uint(digits)
		if !ok || number > math.MaxUint8 {
			return false
		}
		*state = int(number)
		return true
	})
}
