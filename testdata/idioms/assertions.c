/* An assertion rules paths out, and makes what follows no less certain. */
#include "kernel.h"

struct dam { spinlock_t lock; int level; int gates; int sluices; };
void BUG_ON(bool test);
void spill(struct dam *d);

void drain(struct dam *d, int how)
{
	BUG_ON(how != 1 && how != 2);
	spin_lock(&d->lock);
	if (how == 1)
		spin_unlock(&d->lock);
	spill(d);
	if (how == 2)
		spin_unlock(&d->lock);
}

static void settle(struct dam *d)
{
	BUG_ON(d->level);
	BUG_ON(d->gates);
	if (d->sluices)
		BUG();
	msleep(1);
}

void inspect(struct dam *d)
{
	spin_lock(&d->lock);
	settle(d);	/* expect: sleep-in-atomic */
	spin_unlock(&d->lock);
}
