/* An operation is copied into a variable, and called from there. */
#include "kernel.h"

struct press;
struct press_ops { void (*stamp)(struct press *p); };
struct press { struct mutex lock; const struct press_ops *ops; int count; };

static void count_stamp(struct press *p)
{
	mutex_lock(&p->lock);
	p->count++;
	mutex_unlock(&p->lock);
}

const struct press_ops counting_ops = { .stamp = count_stamp };

void stamp_locked(struct press *p)
{
	void (*stamp)(struct press *p) = p->ops->stamp;

	mutex_lock(&p->lock);
	stamp(p);	/* expect: double-lock */
	mutex_unlock(&p->lock);
}

void stamp_afterwards(struct press *p)
{
	void (*stamp)(struct press *p) = p->ops->stamp;

	mutex_lock(&p->lock);
	p->count = 0;
	mutex_unlock(&p->lock);
	stamp(p);
}
