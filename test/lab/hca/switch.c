// SPDX-License-Identifier: GPL-2.0-only
/* The switch at the other end of a device's cable, and the log of all that was sent to it. */
#include <linux/seq_file.h>
#include "hca.h"

#define SWITCH_PORTS 40

struct sent {
	u32 slot;
	u8 class, method, hops;
	u16 attribute;
};

static struct sent sent[1024];
static atomic_t sent_count;

static void log_datagram(struct hca *hca, const struct ib_smp *datagram)
{
	int index = atomic_fetch_inc(&sent_count);

	if (WARN_ON(index >= ARRAY_SIZE(sent)))
		return;
	sent[index] = (struct sent){
		.slot = hca->platform->id,
		.class = datagram->mgmt_class,
		.method = datagram->method,
		.hops = datagram->hop_cnt,
		.attribute = be16_to_cpu(datagram->attr_id),
	};
}

void hca_show_datagrams(struct seq_file *out)
{
	for (int i = 0; i < min_t(int, atomic_read(&sent_count), ARRAY_SIZE(sent)); i++)
		seq_printf(out, "datagram %u class=%#04x method=%#04x attribute=%#04x hops=%u\n",
			   sent[i].slot, sent[i].class, sent[i].method, sent[i].attribute, sent[i].hops);
}

static bool is_get_for_the_switch(const struct ib_smp *datagram)
{
	return datagram->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && datagram->method == IB_MGMT_METHOD_GET &&
	       datagram->hop_cnt == 1 && datagram->initial_path[1] == 1;
}

/* Turns a datagram into its reply, and says whether there is one. */
bool hca_switch_answers(struct hca *hca, struct ib_smp *datagram)
{
	const struct hca_switch *far = &hca->far;
	struct ib_node_info *info = (void *)datagram->data;

	log_datagram(hca, datagram);
	if (far->silent || hca->physical_state != IB_PORT_PHYS_STATE_LINK_UP || !is_get_for_the_switch(datagram))
		return false;

	datagram->method = IB_MGMT_METHOD_GET_RESP;
	datagram->status = IB_SMP_DIRECTION;
	datagram->return_path[1] = far->port;
	switch (datagram->attr_id) {
	case IB_SMP_ATTR_NODE_INFO:
		/* The other two GUIDs differ from the node's, so that a reader that takes the wrong one is found out. */
		*info = (struct ib_node_info){
			.base_version = 1,
			.class_version = 1,
			.node_type = RDMA_NODE_IB_SWITCH,
			.num_ports = SWITCH_PORTS,
			.sys_guid = cpu_to_be64(far->guid + 1),
			.node_guid = cpu_to_be64(far->guid),
			.port_guid = cpu_to_be64(far->guid + 2),
			.local_port_num = far->port,
		};
		break;
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(datagram->data, far->description, sizeof(datagram->data));
		break;
	default:
		datagram->status |= cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	}
	return true;
}
