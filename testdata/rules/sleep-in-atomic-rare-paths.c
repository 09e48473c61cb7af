/* Sleeps that a delay's length, allocation flags, a reference count or a callee's choice stand in the way of. */
#include "kernel.h"

#define __GFP_DIRECT_RECLAIM 0x400u
void fsleep(unsigned long microseconds);
bool refcount_inc_not_zero(refcount_t *counter);
gfp_t flags_for(int bits);

struct pump { spinlock_t fast; refcount_t users; int primed; };

static void pause(unsigned long microseconds)
{
	fsleep(microseconds);
}

static void mark(int bits)
{
	gfp_t flags = flags_for(bits);

	if (flags & __GFP_DIRECT_RECLAIM)
		msleep(1);
}

static void use(struct pump *p)
{
	if (refcount_inc_not_zero(&p->users))
		return;
	msleep(2);
}

void stroke(struct pump *p)
{
	spin_lock(&p->fast);
	pause(10);
	mark(1);	/* expect-note: sleep-in-atomic */
	use(p);	/* expect-note: sleep-in-atomic */
	spin_unlock(&p->fast);
}

void long_stroke(struct pump *p)
{
	spin_lock(&p->fast);
	pause(500);	/* expect: sleep-in-atomic */
	spin_unlock(&p->fast);
}

static bool hold_if_primed(struct pump *p, bool wanted)
{
	if (wanted)
		spin_lock(&p->fast);
	return wanted;
}

void prime(struct pump *p, bool wanted)
{
	bool held = hold_if_primed(p, wanted);

	if (p->primed)
		msleep(3);	/* expect-note: sleep-in-atomic */
	if (held)
		spin_unlock(&p->fast);
}

static void refill(struct pump *p)
{
	if (!p->primed)
		msleep(4);
}

static irqreturn_t pump_irq(int irq, void *data)
{
	refill(data);	/* expect: sleep-in-atomic */
	return IRQ_HANDLED;
}

int pump_probe(struct pump *p)
{
	return request_irq(1, pump_irq, 0, "pump", p);
}
