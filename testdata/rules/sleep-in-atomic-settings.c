/* A global that no code changes is a setting, and goes with any other state. A caller's local struct does not. */
#include "kernel.h"

struct order { int *note; };
struct till { spinlock_t lock; int failed, late; };
int verbose, closing;

void write_down(void)
{
	if (verbose)
		msleep(1);
}

void complain(struct till *t)
{
	if (t->failed)
		write_down();
}

void ring_up(struct till *t)
{
	guard(spinlock)(&t->lock);
	complain(t); /* expect: sleep-in-atomic */
}

void close_down(int hour)
{
	closing = hour;
}

void linger(void)
{
	if (closing)
		msleep(1);
}

void excuse(struct till *t)
{
	if (t->late)
		linger();
}

void refund(struct till *t)
{
	guard(spinlock)(&t->lock);
	excuse(t); /* expect-note: sleep-in-atomic */
}

static void read_out(int *note)
{
	msleep(*note);
}

void place(struct order *o)
{
	if (o->note)
		read_out(o->note);
}

void place_the_usual(struct till *t)
{
	struct order o;

	memset(&o, 0, sizeof(o));
	guard(spinlock)(&t->lock);
	place(&o); /* expect-note: sleep-in-atomic */
}

void place_later(struct order *o)
{
	place(o);
}
