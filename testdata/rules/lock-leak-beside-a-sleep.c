/* A leak on one path hides nothing in the section that the others end. What follows from it is not reported again. */
#include "kernel.h"

struct mast { spinlock_t lock; int sails; };

int hoist(struct mast *m)
{
	spin_lock(&m->lock);
	if (m->sails > 3)
		return -EBUSY;	/* expect: lock-leak */
	msleep(1);	/* expect: sleep-in-atomic */
	spin_unlock(&m->lock);
	return 0;
}

void reef(struct mast *m)
{
	spin_lock(&m->lock);
	if (!m->sails)
		goto out;
	m->sails--;
	spin_unlock(&m->lock);
out:
	msleep(1);
}	/* expect: lock-leak */
