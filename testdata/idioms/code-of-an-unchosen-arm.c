/* The functions of an arm that is not the default call each other, and use its macros and tables. */
#include "kernel.h"

struct kiln {
	spinlock_t lock;
	struct mutex door;
	struct timer_list timer;
	int heat;
};

struct kiln_ops {
	void (*cool)(struct kiln *kiln);
};

#ifdef CONFIG_KILN_ELECTRIC

void kiln_fire(struct kiln *kiln)
{
	kiln->heat = 1;
}

#else

#define KILN_OPEN(kiln) mutex_unlock(&(kiln)->door)

static void kiln_shut(struct kiln *kiln)
{
	mutex_lock(&kiln->door);
}

static void kiln_wait(struct kiln *kiln)
{
	msleep(kiln->heat);
}

void kiln_fire(struct kiln *kiln)
{
	spin_lock(&kiln->lock);
	kiln_wait(kiln); /* expect: sleep-in-atomic */
	spin_unlock(&kiln->lock);
}

int kiln_load(struct kiln *kiln)
{
	kiln_shut(kiln);
	if (kiln->heat)
		return -1; /* expect: lock-leak */
	KILN_OPEN(kiln);
	return 0;
}

void kiln_unload(struct kiln *kiln)
{
	kiln_shut(kiln);
	kiln_wait(kiln);
	KILN_OPEN(kiln);
}

static void kiln_vent(struct kiln *kiln)
{
	msleep(1);
}

const struct kiln_ops wood_ops = { .cool = kiln_vent };

void kiln_stop(struct kiln *kiln, const struct kiln_ops *ops)
{
	spin_lock(&kiln->lock);
	ops->cool(kiln); /* expect: sleep-in-atomic */
	spin_unlock(&kiln->lock);
}

static void kiln_tick(struct timer_list *timer)
{
	msleep(1); /* expect: sleep-in-atomic */
}

void kiln_start(struct kiln *kiln)
{
	timer_setup(&kiln->timer, kiln_tick, 0);
}

#endif
