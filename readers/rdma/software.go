package rdma

import "github.com/otelrdma/otelrdma/internal/topology"

// Every question about a port of Soft-RoCE (rxe) or software iWARP (siw), through sysfs or netlink, ends in
// ib_get_eth_speed in drivers/infiniband/core/verbs.c. That function logs "speed is unknown" each time if the netdev
// cannot give a speed, and in Linux 6.1 also if the netdev calls its speed unknown.
//
// Both drivers only repeat the state of their netdev. So for such a port we read the netdev, and never ask the driver.

// rateWithoutSpeed is what ib_get_eth_speed makes of a netdev without a speed: one lane of InfiniBand's slowest.
var rateWithoutSpeed = Rate{BitsPerSecond: 2_500_000_000, Lanes: 1}

// softwareLink is what a Port remembers in order to decide whether its driver may be asked.
type softwareLink struct {
	driver      topology.SoftwareDriver
	driverKnown bool

	// Reading a speed takes the RTNL lock, so it is read again only when the netdev or its state has changed.
	netdev   string
	state    topology.NetdevState
	hasSpeed bool
}

// statusFromNetdev returns the status of a software port whose netdev has no speed, without the link layer.
// It returns false if the driver is to be asked: for any other port, and if the netdev cannot be read.
func (p *Port) statusFromNetdev() (Status, bool) {
	h := p.device.host
	software := &p.link.software
	if !software.driverKnown {
		software.driver = topology.SoftwareDriverOf(h, p.device.Name())
		software.driverKnown = p.device.settled()
	}
	if software.driver == topology.NotSoftware {
		return Status{}, false
	}
	netdev := p.netdevFromGID()
	if netdev == "" {
		return Status{}, false
	}
	state, err := topology.ReadNetdevState(h, netdev)
	if err != nil {
		return Status{}, false
	}
	if netdev != software.netdev || state != software.state || !h.IsLive() {
		speed, err := topology.Speed(h, netdev)
		if err != nil {
			return Status{}, false
		}
		software.netdev = netdev
		software.state = state
		software.hasSpeed = speed > 0
	}
	if software.hasSpeed {
		return Status{}, false
	}

	// The states are those of rxe_query_port in sw/rxe/rxe_verbs.c and siw_query_port in sw/siw/siw_verbs.c.
	status := Status{
		State:           StateDown,
		PhysicalState:   PhysicalStateDisabled,
		Netdev:          netdev,
		NetdevElsewhere: topology.NetdevsAreElsewhere(h),
	}
	switch {
	case state == topology.NetdevHasLink:
		status.State = StateActive
		status.PhysicalState = PhysicalStateLinkUp
	case state == topology.NetdevWithoutLink && software.driver == topology.SoftRoCE:
		status.PhysicalState = PhysicalStatePolling
	}
	return status, true
}
