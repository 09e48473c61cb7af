/* two.c has statics, a struct and a helper of the same names, which are not these. */
/* expect nothing */
#include "kernel.h"

struct context { struct mutex outer, inner; };

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void helper(void)
{
	mutex_lock(&first);
}

void one(struct context *c)
{
	helper();
	scoped_guard(mutex, &second) {}
	mutex_unlock(&first);

	guard(mutex)(&c->outer);
	guard(mutex)(&c->inner);
}
