/* Each pair differs in one fact that only a search across the call can see. */
#include "kernel.h"

enum gear { PARKED, LOW, HIGH };
struct winch { spinlock_t lock; int load, brake; enum gear gear; };
struct order { bool may_wait; int turns; };

static void wind(struct winch *w, const struct order *order)
{
	if (order->may_wait)
		msleep(order->turns);
}

void wind_briskly(struct winch *w)
{
	struct order order = { .turns = 2 };

	spin_lock(&w->lock);
	wind(w, &order);
	spin_unlock(&w->lock);
}

void wind_slowly(struct winch *w)
{
	struct order order = { .may_wait = true, .turns = 2 };

	spin_lock(&w->lock);
	wind(w, &order);	/* expect: sleep-in-atomic */
	spin_unlock(&w->lock);
}

static void shift(struct winch *w, enum gear gear)
{
	switch (gear) {
	case PARKED:
		msleep(1);
		break;
	default:
		w->gear = gear;
	}
}

void shift_up(struct winch *w)
{
	spin_lock(&w->lock);
	shift(w, (enum gear)HIGH);
	spin_unlock(&w->lock);
}

void park(struct winch *w)
{
	spin_lock(&w->lock);
	shift(w, PARKED);	/* expect: sleep-in-atomic */
	spin_unlock(&w->lock);
}

static void cool_down(struct winch *w)
{
	if (w->load && !w->brake)
		msleep(5);
}

void check_when_cool(struct winch *w)
{
	spin_lock(&w->lock);
	if (!(w->load && !w->brake))
		cool_down(w);
	spin_unlock(&w->lock);
}

void check_always(struct winch *w)
{
	spin_lock(&w->lock);
	cool_down(w);	/* expect: sleep-in-atomic */
	spin_unlock(&w->lock);
}
