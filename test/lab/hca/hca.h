/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An mlx5 stand-in without a data path. It gives the kernel's real sysfs,
 * netlink, ethtool and uverbs code a device to talk to, and charges firmware
 * commands where mlx5 does. Tests drive it through /proc/lab_hca.
 */
#ifndef LAB_HCA_H
#define LAB_HCA_H

#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <rdma/ib_verbs.h>

#define HCA_MAX_VALUES 64
#define HCA_FLOW_SLOTS 2

struct hca_port {
	u64 standard[HCA_MAX_VALUES];
	u64 hardware[HCA_MAX_VALUES];
};

struct hca {
	struct ib_device ib;
	struct platform_device *platform;
	struct pci_dev *pci;
	struct net_device *netdev;
	struct hca_port *ports;
	u32 slot, port_count;
	bool roce, switchdev;

	/* Set by tests. */
	u64 hang, hang_ethtool, fail, state, pfc_mask, channels;
	u64 ethtool[HCA_MAX_VALUES];
	u64 flow[HCA_FLOW_SLOTS];
	u64 bound_out_of_buffer;

	struct ib_counters *flow_counters;
	atomic_t last_qpn;
};

#define to_hca(device) container_of(device, struct hca, ib)

extern atomic64_t hca_commands, hca_ethtool_calls, hca_stuck;
extern u64 hca_delay_us;
extern wait_queue_head_t hca_released;

extern const struct ib_device_ops hca_counter_ops, hca_switchdev_ops, hca_verbs_ops;

struct hca_options {
	u32 ports;
	bool roce, switchdev;
	struct pci_dev *pci;
	struct hca *parent;
};

struct hca *hca_add(u32 slot, const char *name, const struct hca_options *options);
void hca_remove(struct hca *hca);
int hca_command(struct hca *hca, int count);
void hca_wait_while(u64 *flag);
int hca_interrupt(struct hca *hca, u64 times);
int hca_register_drivers(void);
void hca_unregister_drivers(void);

u64 *hca_port_value(struct hca *hca, u32 port, const char *name);
u64 *hca_ethtool_value(struct hca *hca, const char *name);
int hca_add_netdev(struct hca *hca, struct device *parent);

#endif
