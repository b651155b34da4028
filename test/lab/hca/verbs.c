// SPDX-License-Identifier: GPL-2.0-only
/* Enough of user verbs to own queue pairs and flow counters. */
#include <linux/version.h>
#include "hca.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define CQ_ARGUMENT struct ib_udata
#else
#define CQ_ARGUMENT struct uverbs_attr_bundle
#endif

struct hca_context { struct ib_ucontext base; };
struct hca_pd { struct ib_pd base; };
struct hca_cq { struct ib_cq base; };
struct hca_qp { struct ib_qp base; };
struct hca_counters { struct ib_counters base; };

static int alloc_context(struct ib_ucontext *context, struct ib_udata *udata) { return 0; }
static void drop_context(struct ib_ucontext *context) { }
static int change_pd(struct ib_pd *pd, struct ib_udata *udata) { return 0; }
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, CQ_ARGUMENT *argument) { return 0; }
static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata) { return 0; }
static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata) { return 0; }
static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata) { return 0; }

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	qp->qp_num = 16 + atomic_inc_return(&to_hca(qp->device)->last_qpn);
	return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init)
{
	memset(attr, 0, sizeof(*attr));
	return hca_command(to_hca(qp->device), 1);
}

static int create_counters(struct ib_counters *counters, struct uverbs_attr_bundle *attrs)
{
	to_hca(counters->device)->flow_counters = counters;
	return 0;
}

static int destroy_counters(struct ib_counters *counters)
{
	to_hca(counters->device)->flow_counters = NULL;
	return 0;
}

static int read_counters(struct ib_counters *counters, struct ib_counters_read_attr *read,
			 struct uverbs_attr_bundle *attrs)
{
	struct hca *hca = to_hca(counters->device);

	if (read->ncounters < HCA_FLOW_SLOTS)
		return -EINVAL;
	memcpy(read->counters_buff, hca->flow, sizeof(hca->flow));
	return hca_command(hca, 1);
}

const struct ib_device_ops hca_verbs_ops = {
	.alloc_ucontext = alloc_context,
	.dealloc_ucontext = drop_context,
	.disassociate_ucontext = drop_context, /* lets the device change its network namespace */
	.alloc_pd = change_pd,
	.dealloc_pd = change_pd,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.create_counters = create_counters,
	.read_counters = read_counters,
	.destroy_counters = destroy_counters,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, hca_context, base),
	INIT_RDMA_OBJ_SIZE(ib_pd, hca_pd, base),
	INIT_RDMA_OBJ_SIZE(ib_cq, hca_cq, base),
	INIT_RDMA_OBJ_SIZE(ib_qp, hca_qp, base),
	INIT_RDMA_OBJ_SIZE(ib_counters, hca_counters, base),
};
