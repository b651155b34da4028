package ports

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
)

// IPoIBStatisticsCost is the number of firmware commands in one reading of an IPoIB netdev's statistics, of which only
// those of the physical layer are exported. The lab checks it.
const IPoIBStatisticsCost = 34

// omissions lists the rules by which some of mlx5's ethtool statistics are not exported. The lab checks that each
// statistic of the real driver is either exported or covered by one rule.
// The names are in drivers/net/ethernet/mellanox/mlx5/core, in en_stats.c and en_accel.
func omissions() []family.Omission {
	return []family.Omission{
		{
			What:  "Single queues",
			Globs: strings.Fields("[rt]x[0-9]* ch[0-9]* qos_tx[0-9]* ptp_*"),
			Why:   "There are dozens for each CPU, and RDMA does not use these queues.",
		},
		{
			What:  "The Ethernet driver's traffic",
			Globs: strings.Fields("[rt]x_packets [rt]x_bytes [rt]x_vport_unicast_* [rt]x_vport_multicast_* [rt]x_vport_broadcast_*"),
			Why:   "It leaves out RDMA, and any host agent has it from the netdev.",
		},
		{
			What: "The Ethernet driver's offloads",
			Globs: strings.Fields(`tx_tso_* rx_lro_* rx_gro_* rx_hds_* [rt]x_csum_* tx_added_vlan_packets rx_removed_vlan_packets rx_ecn_mark
				rx_arfs_* [rt]x_xdp_* [rt]x_xsk_* [rt]x_tls_*`),
			Why: "They concern the kernel's network stack, which RDMA bypasses.",
		},
		{
			What: "The Ethernet driver's rings, buffers and interrupts",
			Globs: strings.Fields(`tx_nop [rt]x_mpwqe_* tx_queue_* tx_xmit_more [rt]x_recover tx_cqes tx_cqe_err rx_wqe_err rx_cqe_compress_*
				rx_congst_umr rx_buff_alloc_err rx_pp_* rx_cache_* rx_oversize_pkts_sw_drop rx_oversize_pkts_buffer rx_if_down_packets ch_*`),
			Why: "RDMA has rings and buffers of its own, whose errors are in `rdma.mlx5.*`.",
		},
		{
			What:  "IPsec and MACsec",
			Globs: strings.Fields("ipsec_* macsec_*"),
			Why:   "They count for the encryption offloads, not for the port.",
		},
		{
			What:  "Frames that no steering rule wanted",
			Globs: strings.Fields("rx_steer_missed_packets"),
			Why:   "Flooded frames for other hosts raise it on a healthy network.",
		},
		{
			What:  "Loopback",
			Globs: strings.Fields("vport_loopback_*"),
			Why:   "It mixes RDMA and Ethernet traffic that never reaches the wire.",
		},
		{
			What:  "The wire's totals",
			Globs: strings.Fields("[rt]x_packets_phy [rt]x_bytes_phy [rt]x_multicast_phy [rt]x_broadcast_phy"),
			Why:   "`rdma.port.priority.io` and `.packets` have this traffic by priority.",
		},
		{
			What:  "MAC control frames",
			Globs: strings.Fields("[rt]x_mac_control_phy rx_unsupported_op_phy"),
			Why:   "The only ones that matter are pauses, which are exported by priority.",
		},
		{
			What:  "Runts and jabbers",
			Globs: strings.Fields("rx_undersize_pkts_phy rx_fragments_phy rx_jabbers_phy"),
			Why:   "A link that mangles frames shows in the CRC and symbol errors.",
		},
		{
			What:  "Frame sizes",
			Globs: strings.Fields("rx_[0-9]*_bytes_phy"),
			Why:   "These ten buckets describe the workload, not the link's health.",
		},
	}
}
