// SPDX-License-Identifier: GPL-2.0-only
/* counters/, hw_counters/ and per-QP counter sets. */
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include "hca.h"

/* Where each standard counter lies in its management datagram, in bits. */
static const struct {
	const char *name;
	bool extended;
	u16 offset, width;
} standard[] = {
	{ "symbol_error", false, 32, 16 },
	{ "link_error_recovery", false, 48, 8 },
	{ "link_downed", false, 56, 8 },
	{ "port_rcv_errors", false, 64, 16 },
	{ "port_rcv_remote_physical_errors", false, 80, 16 },
	{ "port_rcv_switch_relay_errors", false, 96, 16 },
	{ "port_xmit_discards", false, 112, 16 },
	{ "port_xmit_constraint_errors", false, 128, 8 },
	{ "port_rcv_constraint_errors", false, 136, 8 },
	{ "local_link_integrity_errors", false, 152, 4 },
	{ "excessive_buffer_overrun_errors", false, 156, 4 },
	{ "VL15_dropped", false, 176, 16 },
	{ "port_xmit_wait", false, 320, 32 },
	{ "port_xmit_data", true, 64, 64 },
	{ "port_rcv_data", true, 128, 64 },
	{ "port_xmit_packets", true, 192, 64 },
	{ "port_rcv_packets", true, 256, 64 },
	{ "unicast_xmit_packets", true, 320, 64 },
	{ "unicast_rcv_packets", true, 384, 64 },
	{ "multicast_xmit_packets", true, 448, 64 },
	{ "multicast_rcv_packets", true, 512, 64 },
};

#define QUEUE_COUNTERS(p) \
	{ p "rx_write_requests" }, { p "rx_read_requests" }, { p "rx_atomic_requests" }, { p "rx_dct_connect" }, \
	{ p "out_of_buffer" }, { p "out_of_sequence" }, { p "duplicate_request" }, { p "rnr_nak_retry_err" }, \
	{ p "packet_seq_err" }, { p "implied_nak_seq_err" }, { p "local_ack_timeout_err" }, \
	{ p "resp_local_length_error" }, { p "resp_cqe_error" }, { p "req_cqe_error" }, \
	{ p "req_remote_invalid_request" }, { p "req_remote_access_errors" }, { p "resp_remote_access_errors" }, \
	{ p "resp_cqe_flush_error" }, { p "req_cqe_flush_error" }, { p "req_transport_retries_exceeded" }, \
	{ p "req_rnr_retries_exceeded" }, { p "roce_adp_retrans" }, { p "roce_adp_retrans_to" }, \
	{ p "roce_slow_restart" }, { p "roce_slow_restart_cnps" }, { p "roce_slow_restart_trans" }
#define OUT_OF_BUFFER 4
#define OPTIONAL(name) { name, IB_STAT_FLAG_OPTIONAL }

static const struct rdma_stat_desc vport[] = { QUEUE_COUNTERS("vport_") };
static const struct rdma_stat_desc hardware[] = {
	QUEUE_COUNTERS(""),
	{ "rp_cnp_ignored" }, { "rp_cnp_handled" }, { "np_ecn_marked_roce_packets" }, { "np_cnp_sent" },
	{ "rx_icrc_encapsulated" },
	OPTIONAL("cc_rx_ce_pkts"), OPTIONAL("cc_rx_cnp_pkts"), OPTIONAL("cc_tx_cnp_pkts"),
	OPTIONAL("rdma_tx_packets"), OPTIONAL("rdma_tx_bytes"), OPTIONAL("rdma_rx_packets"), OPTIONAL("rdma_rx_bytes"),
};
#define NARROW ARRAY_SIZE(vport)
#define MANDATORY (NARROW + 5)

u64 *hca_port_value(struct hca *hca, u32 port, const char *name)
{
	int i;

	if (port < 1 || port > hca->port_count)
		return NULL;
	for (i = 0; i < ARRAY_SIZE(standard); i++)
		if (!strcmp(name, standard[i].name))
			return &hca->ports[port - 1].standard[i];
	for (i = 0; i < ARRAY_SIZE(hardware); i++)
		if (!strcmp(name, hardware[i].name))
			return &hca->ports[port - 1].hardware[i];
	return NULL;
}

/* Stores a value big-endian. One too large for its field sticks at all ones. */
static void put_field(u8 *data, u16 offset, u16 width, u64 value)
{
	int i;

	if (width < 64)
		value = min_t(u64, value, BIT_ULL(width) - 1);
	if (width == 4)
		data[offset / 8] |= value << (4 - offset % 8);
	for (i = width / 8 - 1; i >= 0; i--, value >>= 8)
		data[offset / 8 + i] = value;
}

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out, size_t *size, u16 *pkey_index)
{
	struct hca *hca = to_hca(ib);
	/* As on mlx5, a representor's port repeats the function's own counters. */
	struct hca_port *values = &hca->ports[hca->switchdev ? 0 : port - 1];
	u8 *data = out->data + 40;
	int i;

	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		((struct ib_class_port_info *)data)->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
	if (hca_command(hca, 1))
		return IB_MAD_RESULT_FAILURE;
	for (i = 0; i < ARRAY_SIZE(standard); i++)
		if (standard[i].extended == (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT))
			put_field(data, standard[i].offset, standard[i].width, values->standard[i]);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static struct rdma_hw_stats *alloc_device_stats(struct ib_device *ib)
{
	return rdma_alloc_hw_stats_struct(hardware, MANDATORY, RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ib, u32 port)
{
	struct rdma_hw_stats *stats;
	int i;

	if (to_hca(ib)->switchdev)
		return rdma_alloc_hw_stats_struct(vport, NARROW, RDMA_HW_STATS_DEFAULT_LIFESPAN);
	stats = rdma_alloc_hw_stats_struct(hardware, ARRAY_SIZE(hardware), RDMA_HW_STATS_DEFAULT_LIFESPAN);
	for (i = MANDATORY; stats && i < ARRAY_SIZE(hardware); i++)
		set_bit(i, stats->is_disabled);
	return stats;
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct hca *hca = to_hca(ib);
	u64 *values = hca->ports[port ? port - 1 : 0].hardware;
	bool whole = index == 0 || index == stats->num_counters;
	int i, commands = 3;

	for (i = MANDATORY; whole && i < stats->num_counters; i++)
		commands += !test_bit(i, stats->is_disabled);
	if (hca_command(hca, commands))
		return -EIO;
	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = i < NARROW ? (u32)values[i] : values[i];
	/* Only a whole answer lets the core cache it. */
	return whole ? stats->num_counters : min_t(int, MANDATORY, stats->num_counters);
}

static int modify_hw_stat(struct ib_device *ib, u32 port, unsigned int index, bool enable)
{
	return 0;
}

static struct rdma_hw_stats *alloc_set_stats(struct rdma_counter *set)
{
	return alloc_port_stats(set->device, set->port);
}

static int update_set_stats(struct rdma_counter *set)
{
	set->stats->value[OUT_OF_BUFFER] = to_hca(set->device)->bound_out_of_buffer;
	return hca_command(to_hca(set->device), 1);
}

static int bind_qp(struct rdma_counter *set, struct ib_qp *qp)
{
	static atomic_t last_id;

	if (!set->id)
		set->id = atomic_inc_return(&last_id);
	qp->counter = set;
	return 0;
}

static int unbind_qp(struct ib_qp *qp)
{
	qp->counter = NULL;
	return 0;
}

static int dealloc_set(struct rdma_counter *set)
{
	return 0;
}

const struct ib_device_ops hca_counter_ops = {
	.process_mad = process_mad,
	.alloc_hw_port_stats = alloc_port_stats,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = modify_hw_stat,
	.counter_alloc_stats = alloc_set_stats,
	.counter_update_stats = update_set_stats,
	.counter_bind_qp = bind_qp,
	.counter_unbind_qp = unbind_qp,
	.counter_dealloc = dealloc_set,
};

const struct ib_device_ops hca_switchdev_ops = { .alloc_hw_device_stats = alloc_device_stats };
