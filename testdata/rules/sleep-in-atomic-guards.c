/* A driver's own guard is a critical section like any other. */
#include "kernel.h"

struct safe { spinlock_t fast; };

DEFINE_GUARD(safe, struct safe *, spin_lock(&_T->fast), spin_unlock(&_T->fast))

void inside(struct safe *s)
{
	guard(safe)(s);
	msleep(1);	/* expect: sleep-in-atomic */
}

void after(struct safe *s)
{
	{
		guard(safe)(s);
	}
	msleep(1);
}
