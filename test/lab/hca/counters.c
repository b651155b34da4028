// SPDX-License-Identifier: GPL-2.0-only
/* counters/ and hw_counters/, as mlx5's mad.c and counters.c give them on cxmodel. */
#include <linux/version.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include "hca.h"

#define PMA_DATA_OFFSET 40

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define SINCE_6_12(name) { name },
#else
#define SINCE_6_12(name)
#endif

#define QUEUE_AND_CONGESTION_COUNTERS \
	{ "rx_write_requests" }, { "rx_read_requests" }, { "rx_atomic_requests" }, SINCE_6_12("rx_dct_connect") \
	{ "out_of_buffer" }, { "out_of_sequence" }, { "duplicate_request" }, { "rnr_nak_retry_err" }, \
	{ "packet_seq_err" }, { "implied_nak_seq_err" }, { "local_ack_timeout_err" }, \
	{ "resp_local_length_error" }, { "resp_cqe_error" }, { "req_cqe_error" }, \
	{ "req_remote_invalid_request" }, { "req_remote_access_errors" }, { "resp_remote_access_errors" }, \
	{ "resp_cqe_flush_error" }, { "req_cqe_flush_error" }, \
	SINCE_6_12("req_transport_retries_exceeded") SINCE_6_12("req_rnr_retries_exceeded") \
	{ "roce_adp_retrans" }, { "roce_adp_retrans_to" }, \
	{ "roce_slow_restart" }, { "roce_slow_restart_cnps" }, { "roce_slow_restart_trans" }, \
	{ "rp_cnp_ignored" }, { "rp_cnp_handled" }, { "np_ecn_marked_roce_packets" }, { "np_cnp_sent" }

/* Each list ends with the one optional counter, which stays disabled. */
static const struct rdma_stat_desc physical_counters[] = {
	QUEUE_AND_CONGESTION_COUNTERS, { "rx_icrc_encapsulated" }, { "cc_rx_ce_pkts", IB_STAT_FLAG_OPTIONAL },
};

static const struct rdma_stat_desc virtual_counters[] = {
	QUEUE_AND_CONGESTION_COUNTERS, { "cc_rx_ce_pkts", IB_STAT_FLAG_OPTIONAL },
};

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out, size_t *size, u16 *pkey_index)
{
	struct hca *hca = to_hca(ib);
	void *data = out->data + PMA_DATA_OFFSET;

	/* The driver is shown every datagram that arrives, and must leave the switch's replies to ib_mad. */
	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;
	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		((struct ib_class_port_info *)data)->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
	hca_send_commands(hca, 1);
	if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT) {
		struct ib_pma_portcounters_ext *traffic = data;

		traffic->port_rcv_packets = traffic->port_unicast_rcv_packets = cpu_to_be64(hca->received_packets);
		traffic->port_xmit_packets = traffic->port_unicast_xmit_packets = cpu_to_be64(hca->transmitted_packets);
	}
	if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS) {
		struct ib_pma_portcounters *errors = data;

		errors->link_downed_counter = hca->link_downed;
		errors->link_error_recovery_counter = hca->link_error_recovery;
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ib, u32 port)
{
	bool is_virtual = to_hca(ib)->is_virtual;
	int count = is_virtual ? ARRAY_SIZE(virtual_counters) : ARRAY_SIZE(physical_counters);
	struct rdma_hw_stats *stats = rdma_alloc_hw_stats_struct(is_virtual ? virtual_counters : physical_counters,
								 count, RDMA_HW_STATS_DEFAULT_LIFESPAN);

	if (stats)
		set_bit(count - 1, stats->is_disabled);
	return stats;
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct hca *hca = to_hca(ib);
	/* The core caches only an answer that has every counter, and mlx5 gives that only for these. */
	bool whole = index == 0 || index == stats->num_counters;

	/* The queue counters, the congestion counters and, on a physical function, a register of the port. */
	hca_send_commands(hca, hca->is_virtual ? 2 : 3);
	return whole ? stats->num_counters : stats->num_counters - 1;
}

static int modify_hw_stat(struct ib_device *ib, u32 port, unsigned int index, bool enable)
{
	return -EOPNOTSUPP;
}

const struct ib_device_ops hca_counter_ops = {
	.process_mad = process_mad,
	.alloc_hw_port_stats = alloc_port_stats,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = modify_hw_stat,
};
