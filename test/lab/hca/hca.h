/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A stand-in for mlx5's InfiniBand functions, for tests that need hundreds of
 * them: the real driver takes most of a second to add and remove each. It has
 * the real driver's counters and charges the same firmware commands, which
 * TestStandInIsLikeTheRealDriver checks. Only the counts of packets and of
 * lost links ever move. A device can also have a cable, which leads to a switch
 * that answers subnet management packets.
 */
#ifndef LAB_HCA_H
#define LAB_HCA_H

#include <linux/pci.h>
#include <linux/platform_device.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

struct hca_switch {
	u64 guid;
	u32 port, silent;
	char description[IB_SMP_DATA_SIZE + 1];
};

struct hca {
	struct ib_device ib;
	struct platform_device *platform;
	bool is_virtual, has_cable;

	/* Set by tests. */
	u64 hang, received_packets, transmitted_packets;
	u32 state, physical_state, link_downed, link_error_recovery;
	struct hca_switch far;
};

struct hca_options {
	/* The device is a virtual function of this one. */
	struct hca *physical;
	/* The device belongs to this PCI function, and not to its platform device. */
	struct pci_dev *pci;
	/* The device can send management datagrams, and so gets nodes from ib_umad. */
	bool has_cable;
};

#define to_hca(device) container_of(device, struct hca, ib)

/* device.c */
extern atomic64_t hca_commands, hca_waiting;
extern u64 hca_delay_us;
extern wait_queue_head_t hca_released;
struct hca *hca_add(u32 slot, const char *name, const struct hca_options *options);
void hca_remove(struct hca *hca);
void hca_send_commands(struct hca *hca, int count);

/* counters.c */
extern const struct ib_device_ops hca_counter_ops;

/* queues.c */
extern const struct ib_device_ops hca_queue_ops;

/* switch.c */
bool hca_switch_answers(struct hca *hca, struct ib_smp *datagram);
void hca_show_datagrams(struct seq_file *out);

#endif
