/* Code that the source itself switches off is in no configuration. */
#include "kernel.h"
#include "loom.h"

#define LOOM_DUMPS 0
#define LOOM_RELEASED

struct loom { spinlock_t fast; int picks; };

void loom_weave(struct loom *l)
{
	shuttle_begin(l);
	l->picks++;
}

void loom_count(struct loom *l)
{
	spin_lock(&l->fast);
#ifdef LOOM_TRACING
	msleep(1);
#endif
#if LOOM_DUMPS
	msleep(2);
#endif
#ifndef LOOM_RELEASED
	spin_lock(&l->fast);
#endif
#ifdef CONFIG_LOOM_SLOW
	msleep(3); /* expect: sleep-in-atomic */
#endif
	spin_unlock(&l->fast);
}
