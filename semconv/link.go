package semconv

// Metrics of a port's addresses and settings, and of what is at the other end of its cable.
const (
	PortAddressInfo   = "rdma.port.address.info"
	PortAddressCount  = "rdma.port.address.count"
	PortMTU           = "rdma.port.mtu"
	PortMemberUp      = "rdma.port.member.up"
	PortCarrierLosses = "rdma.port.carrier.losses"
	PortNeighborInfo  = "rdma.port.neighbor.info"
)

// Metrics of an Ethernet link that are costly to read, and so are read every five minutes and when the link changes.
const (
	PortFECBlocks    = "rdma.port.fec.blocks"
	PortLinkDownInfo = "rdma.port.link_down.info"
	PortQoSInfo      = "rdma.port.qos.info"
)

func linkMetrics() []Metric {
	byNetdev := keys{InterfaceKey}
	return group(FamilyPort, ofPort, []entry{
		{PortAddressInfo, UpDown, "1", "gids/, node_desc, netlink", "Always 1; its attributes are the port's addresses. A RoCE port has a series for each IP address.",
			keys{PortGUIDKey, PortLIDKey, PortSMLIDKey, NodeDescriptionKey, LocalAddressKey}},
		{PortAddressCount, UpDown, "{address}", "gids/", "IP addresses in a RoCE port's GID table, other than link-local ones.", nil},
		{PortMTU, Gauge, "By", "the netdev's mtu", "MTU of an Ethernet port's netdev, which bounds that of RoCE.", nil},
		{PortMemberUp, UpDown, "1", "the netdev's bonding_slave/mii_status", "1 if a bond takes a member's link to be up, else 0.", byNetdev},
		{PortCarrierLosses, Counter, "{event}", "the netdev's carrier_down_count", "Times that an Ethernet netdev lost its link, or was set down.", byNetdev},
		{PortNeighborInfo, UpDown, "1", "subnet management queries, LLDP", "Always 1; its attributes say what is at the other end of the cable. Needs neighbors.",
			keys{InterfaceKey, NeighborNameKey, NeighborIDKey, NeighborPortKey}},
	}...)
}

func slowLinkMetrics() []Metric {
	return group(FamilyEthtool, ofNetdev, []entry{
		{PortFECBlocks, Counter, "{block}", "ethtool --show-fec", "Blocks with errors that forward error correction has corrected, or could not correct.", keys{FECResultKey}},
		{PortLinkDownInfo, UpDown, "1", "ethtool's extended link state", "1 while a link is down and its driver says why.", keys{LinkDownReasonKey}},
		{PortQoSInfo, UpDown, "1", "DCB", "Always 1; its attributes say which priorities have PFC, and whether a packet's DSCP or its PCP chooses the priority.",
			keys{PFCPrioritiesKey, TrustKey}},
	}...)
}
