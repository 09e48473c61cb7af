/* Of two unlocks with one lock between them, the callers tell which is wrong. */
#include "kernel.h"

struct pond { struct mutex lock; int fish; };
void wait_for_a_bite(void);

void cast(struct pond *p)
{
	p->fish++;
	mutex_unlock(&p->lock);	/* expect: unbalanced-unlock */
	wait_for_a_bite();
	mutex_lock(&p->lock);
	p->fish--;
	mutex_unlock(&p->lock);
}

struct lake { struct mutex lock; int fish; };

void troll(struct lake *l) __must_hold(&l->lock)
{
	mutex_unlock(&l->lock);
	wait_for_a_bite();
	mutex_lock(&l->lock);
	l->fish--;
	mutex_unlock(&l->lock);	/* expect: unbalanced-unlock */
}
