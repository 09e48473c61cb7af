#include "../crane.h"

static void small_service(struct work_struct *work) {}

void small_start(struct crane *c)
{
	INIT_WORK(&c->service, small_service);
}

void small_halt(struct crane *c)
{
	mutex_lock(&c->lock);
	cancel_work_sync(&c->service);	/* expect-note: wait-under-lock */
	mutex_unlock(&c->lock);
}
