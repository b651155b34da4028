// SPDX-License-Identifier: GPL-2.0-only
/*
 * As much of the verbs as the kernel's ib_mad needs to attach to a device, and
 * to send and receive on queue pair 0. The device does no DMA, so the addresses
 * in a work request are the kernel's own pointers.
 */
#include <linux/kfifo.h>
#include <linux/version.h>
#include "hca.h"

/* More than ib_mad ever has outstanding: 512 receives and 128 sends. */
#define QUEUE_SIZE 1024

struct hca_pd {
	struct ib_pd ib;
};

struct hca_ah {
	struct ib_ah ib;
};

struct hca_cq {
	struct ib_cq ib;
	spinlock_t lock;
	DECLARE_KFIFO_PTR(completions, struct ib_wc);
};

struct posted_buffer {
	struct ib_cqe *cqe;
	void *memory;
};

struct hca_qp {
	struct ib_qp ib;
	spinlock_t lock;
	DECLARE_KFIFO_PTR(buffers, struct posted_buffer);
};

#define to_cq(cq) container_of(cq, struct hca_cq, ib)
#define to_qp(qp) container_of(qp, struct hca_qp, ib)

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define CQ_USER_DATA struct uverbs_attr_bundle
#else
#define CQ_USER_DATA struct ib_udata
#endif

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, CQ_USER_DATA *user)
{
	spin_lock_init(&to_cq(ib)->lock);
	return kfifo_alloc(&to_cq(ib)->completions, QUEUE_SIZE, GFP_KERNEL);
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *user)
{
	kfifo_free(&to_cq(ib)->completions);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int count, struct ib_wc *into)
{
	return kfifo_out_spinlocked(&to_cq(ib)->completions, into, count, &to_cq(ib)->lock);
}

/* Every completion is announced, so there is nothing to arm and no event to miss. */
static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	return 0;
}

static void complete_work(struct ib_cq *ib, struct ib_wc completion)
{
	WARN_ON(!kfifo_in_spinlocked(&to_cq(ib)->completions, &completion, 1, &to_cq(ib)->lock));
	ib->comp_handler(ib, ib->cq_context);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *user)
{
	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	ib->qp_num = attr->qp_type == IB_QPT_SMI ? 0 : 1;
	spin_lock_init(&to_qp(ib)->lock);
	return kfifo_alloc(&to_qp(ib)->buffers, QUEUE_SIZE, GFP_KERNEL);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *user)
{
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *user)
{
	kfifo_free(&to_qp(ib)->buffers);
	return 0;
}

/* ib_mad posts one request at a time. */
static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *request, const struct ib_recv_wr **failed)
{
	struct posted_buffer buffer = { request->wr_cqe, (void *)request->sg_list[0].addr };

	return kfifo_in_spinlocked(&to_qp(ib)->buffers, &buffer, 1, &to_qp(ib)->lock) ? 0 : -ENOMEM;
}

/* A datagram arrives behind the room for a global routing header. */
static void receive(struct ib_qp *ib, const struct ib_smp *datagram)
{
	struct posted_buffer buffer;

	if (WARN_ON(!kfifo_out_spinlocked(&to_qp(ib)->buffers, &buffer, 1, &to_qp(ib)->lock)))
		return;
	memcpy(buffer.memory + sizeof(struct ib_grh), datagram, sizeof(*datagram));
	complete_work(ib->recv_cq, (struct ib_wc){
		.wr_cqe = buffer.cqe,
		.opcode = IB_WC_RECV,
		.qp = ib,
		.byte_len = sizeof(struct ib_grh) + sizeof(*datagram),
		.slid = be16_to_cpu(IB_LID_PERMISSIVE),
		.port_num = 1,
	});
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *request, const struct ib_send_wr **failed)
{
	struct ib_smp datagram = {};
	size_t size = 0;

	for (int i = 0; i < request->num_sge; i++) {
		size_t part = min_t(size_t, request->sg_list[i].length, sizeof(datagram) - size);

		memcpy((void *)&datagram + size, (void *)request->sg_list[i].addr, part);
		size += part;
	}
	complete_work(ib->send_cq, (struct ib_wc){ .wr_cqe = request->wr_cqe, .opcode = IB_WC_SEND, .qp = ib });
	if (hca_switch_answers(to_hca(ib->device), &datagram))
		receive(ib, &datagram);
	return 0;
}

static int keep_pd(struct ib_pd *pd, struct ib_udata *user)
{
	return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *user)
{
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/* A device must have the next three to be offered to ib_mad, which calls none of them. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access, struct ib_udata *user)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *user)
{
	return -EOPNOTSUPP;
}

const struct ib_device_ops hca_queue_ops = {
	.alloc_pd = keep_pd,
	.dealloc_pd = keep_pd,
	.create_ah = create_ah,
	.destroy_ah = destroy_ah,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.post_recv = post_recv,
	.post_send = post_send,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, hca_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, hca_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, hca_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, hca_qp, ib),
};
