// SPDX-License-Identifier: GPL-2.0-only
/* The device, its parent on the platform bus, and its firmware. */
#include <linux/delay.h>
#include <linux/module.h>
#include "hca.h"

/* What mlx5_query_hca_port() sends, in mlx5's main.c. */
#define COMMANDS_FOR_PORT_QUERY 5

atomic64_t hca_commands, hca_waiting;
u64 hca_delay_us;
DECLARE_WAIT_QUEUE_HEAD(hca_released);

void hca_send_commands(struct hca *hca, int count)
{
	atomic64_add(count, &hca_commands);
	if (READ_ONCE(hca->hang)) {
		/* Like a real wait for firmware, this one ignores signals. */
		atomic64_inc(&hca_waiting);
		wait_event_idle(hca_released, !READ_ONCE(hca->hang));
		atomic64_dec(&hca_waiting);
	}
	if (hca_delay_us)
		usleep_range(count * hca_delay_us, count * hca_delay_us + 10);
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	hca_send_commands(to_hca(ib), COMMANDS_FOR_PORT_QUERY);
	attr->state = to_hca(ib)->state;
	attr->phys_state = to_hca(ib)->physical_state;
	attr->lid = 2 + to_hca(ib)->platform->id;
	attr->sm_lid = 1;
	attr->active_speed = IB_SPEED_HDR;
	attr->active_width = IB_WIDTH_4X;
	attr->max_mtu = attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *out)
{
	out->gid_tbl_len = 1;
	out->pkey_tbl_len = 1;
	out->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	if (to_hca(ib)->has_cable) {
		out->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
		out->max_mad_size = IB_MGMT_MAD_SIZE;
	}
	return 0;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->sys_image_guid = ib->node_guid;
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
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

static void get_firmware(struct ib_device *ib, char *out)
{
	strscpy(out, "0.0.1", IB_FW_VERSION_NAME_MAX);
}

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *out)
{
	return sysfs_emit(out, "STAND_IN\n");
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *attributes[] = { &dev_attr_board_id.attr, NULL };
static const struct attribute_group attribute_group = { .attrs = attributes };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.device_group = &attribute_group,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable,
	.get_dev_fw_str = get_firmware,
};

struct hca *hca_add(u32 slot, const char *name, const struct hca_options *options)
{
	struct hca *hca = ib_alloc_device(hca, ib);
	struct platform_device *platform;
	int err = 0;

	if (!hca)
		return ERR_PTR(-ENOMEM);
	platform = platform_device_register_simple("mlx5_core", slot, NULL, 0);
	if (IS_ERR(platform)) {
		ib_dealloc_device(&hca->ib);
		return ERR_CAST(platform);
	}
	hca->platform = platform;
	hca->is_virtual = options->physical;
	hca->has_cable = options->has_cable;
	hca->state = IB_PORT_ACTIVE;
	hca->physical_state = IB_PORT_PHYS_STATE_LINK_UP;
	hca->ib.dev.parent = options->pci ? &options->pci->dev : &platform->dev;
	hca->ib.node_type = RDMA_NODE_IB_CA;
	hca->ib.node_guid = cpu_to_be64(0x0200000000000100ULL + slot);
	hca->ib.phys_port_cnt = 1;
	hca->ib.num_comp_vectors = 1;
	ib_set_device_ops(&hca->ib, &device_ops);
	ib_set_device_ops(&hca->ib, &hca_counter_ops);
	if (hca->has_cable)
		ib_set_device_ops(&hca->ib, &hca_queue_ops);

	if (options->physical)
		err = sysfs_create_link(&platform->dev.kobj, &options->physical->platform->dev.kobj, "physfn");
	if (!err)
		err = ib_register_device(&hca->ib, name, NULL);
	if (!err)
		return hca;
	ib_dealloc_device(&hca->ib);
	platform_device_unregister(platform);
	return ERR_PTR(err);
}

void hca_remove(struct hca *hca)
{
	struct platform_device *platform = hca->platform;

	ib_unregister_device(&hca->ib);
	ib_dealloc_device(&hca->ib);
	platform_device_unregister(platform);
}
