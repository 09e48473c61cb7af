/* A walker that was not read calls these with its lock held. Only a result can tell it that the lock is gone. */
#include "kernel.h"

struct rack { spinlock_t lock; int stale; };
struct shelf { spinlock_t lock; int stale; };

int isolate(struct rack *r) __must_hold(&r->lock)
{
	if (!r->stale)
		return 0;
	spin_unlock(&r->lock);	/* expect-note: unbalanced-unlock */
	return 1;
}

void discard(struct shelf *s) __must_hold(&s->lock)
{
	if (s->stale)
		spin_unlock(&s->lock);	/* expect: unbalanced-unlock */
}
