/* Each member runs the function that it was set up with. */
#include "chores.h"

struct house { spinlock_t lock; struct chore soak, dust; };

static void soak(struct chore *c)
{
	msleep(100);
}

static void dust(struct chore *c)
{
	udelay(1);
	kfree(NULL);
}

void move_in(struct house *h)
{
	chore_init(&h->soak, soak);
	chore_init(&h->dust, dust);
}

void clean(struct house *h)
{
	spin_lock(&h->lock);
	chore_run(&h->dust);
	chore_run(&h->soak);	/* expect: handler-under-lock */
	spin_unlock(&h->lock);
}
