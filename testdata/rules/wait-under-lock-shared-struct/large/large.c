#include "../crane.h"

static void large_service(struct work_struct *work)
{
	struct crane *c = container_of(work, struct crane, service);

	mutex_lock(&c->lock);
	mutex_unlock(&c->lock);
}

void large_start(struct crane *c)
{
	INIT_WORK(&c->service, large_service);
}

void large_halt(struct crane *c)
{
	mutex_lock(&c->lock);
	cancel_work_sync(&c->service);	/* expect-note: wait-under-lock */
	mutex_unlock(&c->lock);
}

/* To be embedded in several places does not matter where the work lies beside the lock. */
struct quay { struct crane north, south; };

void quay_check(struct quay *q)
{
	mutex_lock(&q->north.lock);
	mutex_unlock(&q->north.lock);
	mutex_lock(&q->south.lock);
	mutex_unlock(&q->south.lock);
}
