/* A macro that sleeps in its own section is one fault. Two callers that sleep in theirs are two. */
#include "kernel.h"

static DEFINE_SPINLOCK(gauge_lock);
static int readings;

#define SAMPLE() do { spin_lock(&gauge_lock); msleep(1); readings++; spin_unlock(&gauge_lock); } while (0)

void at_dawn(void)
{
	SAMPLE();	/* expect: sleep-in-atomic */
}

void at_dusk(void)
{
	SAMPLE();
}

void at_noon(void)
{
	spin_lock(&gauge_lock);
	msleep(1);	/* expect: sleep-in-atomic */
	spin_unlock(&gauge_lock);
}

void at_night(void)
{
	spin_lock(&gauge_lock);
	msleep(1);	/* expect: sleep-in-atomic */
	spin_unlock(&gauge_lock);
}
