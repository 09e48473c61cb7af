/* Tests that can be meant for no other caller, and a callee that does not return. */
#include "kernel.h"

struct kiln { struct timer_list timer, check, adjust; spinlock_t lock; int starved, warm, mode, heat; };
void feed(struct kiln *k);

static void kiln_tick(struct timer_list *timer)
{
	struct kiln *k = container_of(timer, struct kiln, timer);

	if (k->starved) {
		msleep(1);	/* expect: sleep-in-atomic */
		k->starved = 0;
	}
}

/* Its first call comes from a process. */
static void warm_up(struct kiln *k)
{
	if (!k->warm) {
		msleep(1);
		k->warm = 1;
	}
}

static void regulate(struct kiln *k)
{
	if (k->mode)
		msleep(1);
	else
		feed(k);
}

static void kiln_check(struct timer_list *timer)
{
	struct kiln *k = container_of(timer, struct kiln, check);

	warm_up(k);	/* expect-note: sleep-in-atomic */
}

static void kiln_adjust(struct timer_list *timer)
{
	regulate(container_of(timer, struct kiln, adjust));	/* expect: sleep-in-atomic */
}

void start_kiln(struct kiln *k)
{
	warm_up(k);
	timer_setup(&k->timer, kiln_tick, 0);
	timer_setup(&k->check, kiln_check, 0);
	timer_setup(&k->adjust, kiln_adjust, 0);
}

static void give_up(void)
{
	msleep(10);
	panic("overheated");
}

void guard_kiln(struct kiln *k)
{
	spin_lock(&k->lock);
	if (k->heat > 1500)
		give_up();	/* expect-note: sleep-in-atomic */
	spin_unlock(&k->lock);
}
