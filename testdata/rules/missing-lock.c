/* A callee demands a lock, and a path that is known to start without it gets there. */
#include "kernel.h"

struct till { struct mutex lock; struct work_struct work, safe_work; int coins; };

static void count(struct till *t)
{
	lockdep_assert_held(&t->lock);
	t->coins++;
}

static void empty(struct till *t) __must_hold(&t->lock)
{
	t->coins = 0;
}

static void till_work(struct work_struct *work)
{
	count(container_of(work, struct till, work));	/* expect: missing-lock */
}

static void till_work_fixed(struct work_struct *work)
{
	struct till *t = container_of(work, struct till, safe_work);

	guard(mutex)(&t->lock);
	count(t);
}

void too_late(struct till *t)
{
	mutex_lock(&t->lock);
	mutex_unlock(&t->lock);
	empty(t);	/* expect: missing-lock */
}

void in_time(struct till *t)
{
	mutex_lock(&t->lock);
	empty(t);
	mutex_unlock(&t->lock);
}

/* No caller was read, and one may well hold the lock. */
void open_ended(struct till *t)
{
	count(t);
}

void set_up(struct till *t)
{
	INIT_WORK(&t->work, till_work);
	INIT_WORK(&t->safe_work, till_work_fixed);
}
