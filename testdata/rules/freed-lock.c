/* An object is freed with its own lock held. */
#include "kernel.h"

struct cup { struct mutex lock; void *tea; };

static void smash(struct cup *c)
{
	kfree(c);
}

void directly(struct cup *c)
{
	mutex_lock(&c->lock);
	kfree(c);	/* expect: freed-lock */
	mutex_unlock(&c->lock);
}

void through_a_call(struct cup *c)
{
	guard(mutex)(&c->lock);
	smash(c);	/* expect: freed-lock */
}

void fixed(struct cup *c)
{
	mutex_lock(&c->lock);
	kfree(c->tea);
	mutex_unlock(&c->lock);
	smash(c);
}
