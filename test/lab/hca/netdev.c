// SPDX-License-Identifier: GPL-2.0-only
/* A netdev that drops all traffic and has mlx5's kind of ethtool statistics. */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include "hca.h"

static const char *const fixed[] = {
	"rx_vport_rdma_unicast_packets", "rx_vport_rdma_unicast_bytes", "tx_vport_rdma_unicast_packets",
	"tx_vport_rdma_unicast_bytes", "rx_vport_rdma_multicast_packets", "rx_vport_rdma_multicast_bytes",
	"tx_vport_rdma_multicast_packets", "tx_vport_rdma_multicast_bytes", "rx_out_of_buffer", "dev_out_of_buffer",
	"rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy", "rx_corrected_bits_phy",
	"rx_err_lane_0_phy", "rx_err_lane_1_phy", "link_down_events_phy", "rx_discards_phy", "module_unplug",
	"rx_pci_signal_integrity", "outbound_pci_buffer_overflow", "outbound_pci_stalled_rd_events",
	"tx_pause_storm_warning_events", "tx_pause_storm_error_events", "rx_prio3_bytes", "tx_prio3_bytes",
	"rx_prio3_discards", "rx_prio3_marked",
};

/* These exist for each priority with PFC on; priority p reads p more than priority 0 would. */
static const struct {
	const char *direction, *suffix, *knob;
} pause[] = {
	{ "rx", "pause", "rx_pause" },
	{ "rx", "pause_duration", "rx_pause_duration" },
	{ "tx", "pause", "tx_pause" },
	{ "tx", "pause_duration", "tx_pause_duration" },
	{ "rx", "pause_transition", "rx_pause_transition" },
};

u64 *hca_ethtool_value(struct hca *hca, const char *name)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(fixed); i++)
		if (!strcmp(name, fixed[i]))
			return &hca->ethtool[i];
	for (i = 0; i < ARRAY_SIZE(pause); i++)
		if (!strcmp(name, pause[i].knob))
			return &hca->ethtool[ARRAY_SIZE(fixed) + i];
	return NULL;
}

/* Fills whichever of names and values is given, and returns their number. */
static int list(struct net_device *netdev, u8 *names, u64 *values)
{
	struct hca *hca = *(struct hca **)netdev_priv(netdev);
	int count = 0, i, priority;

#define STATISTIC(value, ...) do { \
		if (names) \
			snprintf(names + count * ETH_GSTRING_LEN, ETH_GSTRING_LEN, __VA_ARGS__); \
		if (values) \
			values[count] = value; \
		count++; \
	} while (0)

	for (i = 0; i < hca->channels; i++)
		STATISTIC(999, "rx%d_packets", i);
	for (priority = 0; priority < 8; priority++)
		for (i = 0; hca->pfc_mask & BIT(priority) && i < ARRAY_SIZE(pause); i++)
			STATISTIC(hca->ethtool[ARRAY_SIZE(fixed) + i] + priority, "%s_prio%d_%s", pause[i].direction,
				  priority, pause[i].suffix);
	for (i = 0; i < ARRAY_SIZE(fixed); i++)
		STATISTIC(hca->ethtool[i], "%s", fixed[i]);
	return count;
}

static int get_sset_count(struct net_device *netdev, int set)
{
	return set == ETH_SS_STATS ? list(netdev, NULL, NULL) : -EOPNOTSUPP;
}

static void get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	list(netdev, names, NULL);
}

static void get_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct hca *hca = *(struct hca **)netdev_priv(netdev);

	atomic64_inc(&hca_ethtool_calls);
	hca_wait_while(&hca->hang_ethtool);
	list(netdev, NULL, values);
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct ethtool_ops ethtool_ops = {
	.get_sset_count = get_sset_count,
	.get_strings = get_strings,
	.get_ethtool_stats = get_stats,
};

static const struct net_device_ops netdev_ops = {
	.ndo_start_xmit = transmit,
	.ndo_set_mac_address = eth_mac_addr,
};

int hca_add_netdev(struct hca *hca, struct device *parent)
{
	struct net_device *netdev = alloc_etherdev(sizeof(hca));
	int err;

	if (!netdev)
		return -ENOMEM;
	*(struct hca **)netdev_priv(netdev) = hca;
	snprintf(netdev->name, IFNAMSIZ, "roce%u", hca->slot);
	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = &ethtool_ops;
	eth_hw_addr_random(netdev);
	SET_NETDEV_DEV(netdev, parent);
	err = register_netdev(netdev);
	if (err) {
		free_netdev(netdev);
		return err;
	}
	hca->netdev = netdev;
	return ib_device_set_netdev(&hca->ib, netdev, 1);
}
