// SPDX-License-Identifier: GPL-2.0-only
/* The device, its parent on a bus, and its firmware. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include "hca.h"

/* QEMU's "edu" PCI device raises an interrupt on request. */
#define EDU_DEVICE 0x11e8
#define EDU_STATUS 0x24
#define EDU_RAISE 0x60
#define EDU_ACKNOWLEDGE 0x64

atomic64_t hca_commands, hca_ethtool_calls, hca_stuck;
u64 hca_delay_us;
DECLARE_WAIT_QUEUE_HEAD(hca_released);

/* Like a real firmware wait, this one ignores signals. */
void hca_wait_while(u64 *flag)
{
	if (!READ_ONCE(*flag))
		return;
	atomic64_inc(&hca_stuck);
	wait_event_idle(hca_released, !READ_ONCE(*flag));
	atomic64_dec(&hca_stuck);
}

int hca_command(struct hca *hca, int count)
{
	atomic64_add(count, &hca_commands);
	hca_wait_while(&hca->hang);
	if (hca_delay_us)
		usleep_range(count * hca_delay_us, count * hca_delay_us + 10);
	return READ_ONCE(hca->fail) ? -EIO : 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct hca *hca = to_hca(ib);

	/* The worst case among RoCE drivers: the speed comes from under RTNL. */
	if (hca->roce) {
		rtnl_lock();
		rtnl_unlock();
	}
	attr->state = hca->state;
	attr->phys_state = hca->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING : IB_PORT_PHYS_STATE_LINK_UP;
	attr->active_speed = IB_SPEED_HDR;
	attr->active_width = IB_WIDTH_4X;
	attr->max_mtu = attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = 4;
	attr->pkey_tbl_len = 1;
	return hca_command(hca, 1);
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *out)
{
	out->gid_tbl_len = 4;
	out->pkey_tbl_len = 1;
	out->core_cap_flags = to_hca(ib)->roce ? RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP | RDMA_CORE_CAP_ETH_AH :
						 RDMA_CORE_CAP_PROT_IB;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return to_hca(ib)->roce ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->sys_image_guid = ib->node_guid;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = 0xffff;
	return 0;
}

static int change_gid(const struct ib_gid_attr *attr, void **context)
{
	return 0;
}

static void get_firmware(struct ib_device *ib, char *out)
{
	strscpy(out, "0.0.1-emulated", IB_FW_VERSION_NAME_MAX);
}

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *out)
{
	return sysfs_emit(out, "EMULATED\n");
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *attributes[] = { &dev_attr_board_id.attr, NULL };
static const struct attribute_group attribute_group = { .attrs = attributes };

static void free_ports(struct ib_device *ib)
{
	kvfree(to_hca(ib)->ports);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.uverbs_abi_ver = 1,
	.device_group = &attribute_group,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.add_gid = change_gid,
	.del_gid = change_gid,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.get_dev_fw_str = get_firmware,
	.dealloc_driver = free_ports,
};

static struct device *parent_of(struct hca *hca)
{
	return hca->pci ? &hca->pci->dev : &hca->platform->dev;
}

static void release_parent(struct platform_device *platform, struct pci_dev *pci, struct net_device *netdev)
{
	if (netdev) {
		unregister_netdev(netdev);
		free_netdev(netdev);
	}
	platform_device_unregister(platform);
	pci_dev_put(pci);
}

struct hca *hca_add(u32 slot, const char *name, const struct hca_options *options)
{
	struct hca *hca = ib_alloc_device(hca, ib);
	int err = -ENOMEM;

	if (!hca)
		return ERR_PTR(err);
	hca->slot = slot;
	hca->roce = options->roce;
	hca->switchdev = options->switchdev;
	hca->pci = options->pci;
	hca->state = IB_PORT_ACTIVE;
	hca->pfc_mask = BIT(3);
	hca->channels = 2;
	hca->ib.node_type = RDMA_NODE_IB_CA;
	hca->ib.node_guid = cpu_to_be64(0x0200000000000100ULL + slot);
	hca->ib.phys_port_cnt = hca->port_count = options->ports;
	hca->ib.num_comp_vectors = 1;
	ib_set_device_ops(&hca->ib, &device_ops);
	ib_set_device_ops(&hca->ib, &hca_counter_ops);
	ib_set_device_ops(&hca->ib, &hca_verbs_ops);
	if (hca->switchdev)
		ib_set_device_ops(&hca->ib, &hca_switchdev_ops);

	hca->ports = kvcalloc(options->ports, sizeof(*hca->ports), GFP_KERNEL);
	if (!hca->ports)
		goto fail;
	if (!hca->pci) {
		hca->platform = platform_device_register_simple("mlx5_core", slot, NULL, 0);
		err = PTR_ERR_OR_ZERO(hca->platform);
		if (err)
			goto fail;
	}
	hca->ib.dev.parent = parent_of(hca);
	err = options->parent ? sysfs_create_link(&parent_of(hca)->kobj, &parent_of(options->parent)->kobj, "physfn") : 0;
	if (!err && hca->roce)
		err = hca_add_netdev(hca, parent_of(hca));
	if (!err)
		err = ib_register_device(&hca->ib, name, NULL);
	if (!err)
		return hca;
fail:
	{
		struct platform_device *platform = hca->platform;
		struct net_device *netdev = hca->netdev;

		ib_dealloc_device(&hca->ib);
		release_parent(platform, options->pci, netdev);
	}
	return ERR_PTR(err);
}

void hca_remove(struct hca *hca)
{
	struct platform_device *platform = hca->platform;
	struct pci_dev *pci = hca->pci;
	struct net_device *netdev = hca->netdev;

	/* Unregistering frees the device, and the netdev points at it until the end. */
	get_device(&hca->ib.dev);
	ib_unregister_device(&hca->ib);
	release_parent(platform, pci, netdev);
	put_device(&hca->ib.dev);
}

static irqreturn_t acknowledge(int irq, void *registers)
{
	iowrite32(1, registers + EDU_ACKNOWLEDGE);
	return IRQ_HANDLED;
}

int hca_interrupt(struct hca *hca, u64 times)
{
	void __iomem *registers = hca->pci ? pci_get_drvdata(hca->pci) : NULL;

	if (!registers)
		return -ENODEV;
	while (times--) {
		iowrite32(1, registers + EDU_RAISE);
		while (ioread32(registers + EDU_STATUS))
			cond_resched();
	}
	return 0;
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	void __iomem *registers;
	int err = pcim_enable_device(pci);

	if (err || pci->device != EDU_DEVICE)
		return err;
	pci_set_master(pci);
	registers = pcim_iomap(pci, 0, 0);
	if (!registers || pci_alloc_irq_vectors(pci, 1, 1, PCI_IRQ_MSI) != 1)
		return -ENODEV;
	pci_set_drvdata(pci, registers);
	return devm_request_irq(&pci->dev, pci_irq_vector(pci, 0), acknowledge, 0, "mlx5_comp0@pci", registers);
}

static const struct pci_device_id pci_ids[] = {
	{ PCI_DEVICE(0x1234, EDU_DEVICE) },
	{ PCI_DEVICE(0x1b36, 0x000d) }, /* QEMU's xHCI, for its PCIe link */
	{}
};

/* The driver's name is what makes the device an mlx5 to whoever follows device/driver. */
static struct pci_driver pci_driver = { .name = "mlx5_core", .id_table = pci_ids, .probe = probe };
static struct platform_driver platform_driver = { .driver.name = "mlx5_core" };

int hca_register_drivers(void)
{
	int err = platform_driver_register(&platform_driver);

	if (err)
		return err;
	err = pci_register_driver(&pci_driver);
	if (err)
		platform_driver_unregister(&platform_driver);
	return err;
}

void hca_unregister_drivers(void)
{
	pci_unregister_driver(&pci_driver);
	platform_driver_unregister(&platform_driver);
}
