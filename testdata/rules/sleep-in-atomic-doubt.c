/* Which tests on the way to a sleep make it doubtful. */
#include "kernel.h"

void vfree(const void *memory);

struct crane { spinlock_t lock; int lockless; int hooks; void *table; struct rcu_head rcu; };

static void drop_table(void *table) { vfree(table); }

static void unload(struct crane *c)
{
	int i;

	for (i = 0; i < c->hooks; i++)
		if (c->table)
			drop_table(c->table);
}

void park(struct crane *c)
{
	spin_lock(&c->lock);
	unload(c);	/* expect: sleep-in-atomic */
	spin_unlock(&c->lock);
}

static void rest_if_lockless(struct crane *c)
{
	if (c->lockless)
		msleep(1);
}

/* The test in the callee is the one that decided about the lock. */
void swing(struct crane *c)
{
	if (!c->lockless)
		spin_lock(&c->lock);
	rest_if_lockless(c);
	if (!c->lockless)
		spin_unlock(&c->lock);
}

/* In an interrupt, vfree defers its work. */
static void crane_gone(struct rcu_head *rcu) { vfree(container_of(rcu, struct crane, rcu)->table); }
void scrap(struct crane *c) { call_rcu(&c->rcu, crane_gone); }
