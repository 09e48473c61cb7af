/* The allocators that take a type may sleep unless they are told not to. */
#include "kernel.h"

#define kzalloc_obj(object, ...) kzalloc(sizeof(object), 0)

struct crate { int apples; };
struct cart { spinlock_t lock; struct crate *crate; };

void cart_load(struct cart *c)
{
	spin_lock(&c->lock);
	c->crate = kzalloc_obj(*c->crate);	/* expect: sleep-in-atomic */
	spin_unlock(&c->lock);
}

void cart_load_fixed(struct cart *c)
{
	spin_lock(&c->lock);
	c->crate = kzalloc_obj(struct crate, GFP_ATOMIC);
	spin_unlock(&c->lock);
}
