/* The opposite orders of one.c, on other locks of the same names. */
#include "kernel.h"

struct context { struct mutex inner, outer; int extra; };

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void helper(void)
{
	guard(mutex)(&second);
	guard(mutex)(&first);
}

void two(struct context *c)
{
	helper();

	guard(mutex)(&c->inner);
	guard(mutex)(&c->outer);
}
