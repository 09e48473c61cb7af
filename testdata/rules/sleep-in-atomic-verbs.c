/* RDMA: most verbs may sleep, while a queue's handlers and the methods that post and poll may not. */
#include "kernel.h"

struct ib_qp;
struct ib_cq;

struct ib_device_ops {
	int (*poll_cq)(struct ib_cq *cq);
	int (*resize_cq)(struct ib_cq *cq);
};

int ib_modify_qp(struct ib_qp *qp, void *attr, int mask);
int ib_post_recv(struct ib_qp *qp, void *request, void *refused);
struct ib_cq *ib_create_cq(void *device, void (*done)(struct ib_cq *, void *), void *event, void *context, void *attr);

struct tunnel {
	spinlock_t lock;
	struct ib_qp *qp;
	struct ib_cq *cq;
};

void tunnel_refill(struct tunnel *tunnel)
{
	spin_lock(&tunnel->lock);
	ib_post_recv(tunnel->qp, NULL, NULL);
	ib_modify_qp(tunnel->qp, NULL, 0); /* expect: sleep-in-atomic */
	spin_unlock(&tunnel->lock);
}

static void tunnel_done(struct ib_cq *cq, void *context)
{
	msleep(1); /* expect: sleep-in-atomic */
}

void tunnel_dig(struct tunnel *tunnel, void *device)
{
	tunnel->cq = ib_create_cq(device, tunnel_done, NULL, tunnel, NULL);
}

static int slow_poll(struct ib_cq *cq)
{
	msleep(1); /* expect: sleep-in-atomic */
	return 0;
}

static int slow_resize(struct ib_cq *cq)
{
	msleep(1);
	return 0;
}

const struct ib_device_ops slow_ops = { .poll_cq = slow_poll, .resize_cq = slow_resize };
