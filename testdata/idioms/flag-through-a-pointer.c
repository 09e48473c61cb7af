/* A callee says through a pointer whether it took the lock, or dropped it. */
/* expect nothing */
#include "kernel.h"

struct cell { struct mutex lock; int busy; };

static void lock_if_busy(struct cell *c, bool *locked)
{
	*locked = false;
	if (c->busy) {
		mutex_lock(&c->lock);
		*locked = true;
	}
}

void took(struct cell *c)
{
	bool locked;

	lock_if_busy(c, &locked);
	if (locked)
		mutex_unlock(&c->lock);
}

static void wait_if_busy(struct cell *c, int *locked)
{
	if (c->busy) {
		mutex_unlock(&c->lock);
		*locked = 0;
	}
}

void dropped(struct cell *c)
{
	int locked = 1;

	mutex_lock(&c->lock);
	wait_if_busy(c, &locked);
	if (locked)
		mutex_unlock(&c->lock);
}
