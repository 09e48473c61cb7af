/* No contract is shown for these, and yet something speaks for a hand-over. */
#include "kernel.h"

struct ferry { struct mutex ramp, bridge; int cars; };
void sound_horn(struct ferry *f);

void ramp_control(struct ferry *f, bool lower)
{
	sound_horn(f);
	if (lower)
		mutex_lock(&f->ramp);
	else
		mutex_unlock(&f->ramp);	/* expect-note: unbalanced-unlock */
	f->cars = 0;
}	/* expect-note: lock-leak */

void before_power_off(struct ferry *f)
{
	preempt_disable();
	sound_horn(f);
}	/* expect-note: lock-leak */

/* To be each other's opposite is not enough. */
void man_the_bridge(struct ferry *f)
{
	mutex_lock(&f->bridge);
	sound_horn(f);
}	/* expect: lock-leak */

void count_cars(struct ferry *f)
{
	f->cars++;
	mutex_unlock(&f->bridge);	/* expect: unbalanced-unlock */
}


/* Each wrapper asks the object whether to lock. Nothing says that the two answers agree, or that they differ. */
struct cabin { struct mutex door; bool unlocked_entry, unlocked_exit; };

static void cabin_enter(struct cabin *c) { if (!c->unlocked_entry) mutex_lock(&c->door); }
static void cabin_leave(struct cabin *c) { if (!c->unlocked_exit) mutex_unlock(&c->door); }

int cabin_visit(struct cabin *c, struct ferry *f)
{
	cabin_enter(c);
	if (!f)
		return -EINVAL;	/* expect: lock-leak */
	sound_horn(f);
	cabin_leave(c);	/* expect-note: unbalanced-unlock */
	return -EBUSY;	/* expect-note: lock-leak */
}
