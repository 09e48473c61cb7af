/* Functions that lock or unlock for their callers, with no annotation. */
/* expect nothing */
#include "kernel.h"

struct desk { struct mutex lock; spinlock_t fast; int closed; int papers; };
struct office { struct desk *desk; };

static void occupy(struct desk *d)
{
	mutex_lock(&d->lock);
}

static void vacate(struct desk *d)
{
	mutex_unlock(&d->lock);
}

static void occupy_office(struct office *o)
{
	occupy(o->desk);
}

void two_levels(struct office *o)
{
	occupy_office(o);
	o->desk->papers++;
	vacate(o->desk);
}

static int occupy_if_open(struct desk *d)
{
	occupy(d);
	if (d->closed) {
		vacate(d);
		return -ENODEV;
	}
	return 0;
}

int held_on_success(struct desk *d)
{
	int err = occupy_if_open(d);

	if (err < 0)
		return err;
	vacate(d);
	return 0;
}

static struct desk *desk_of(struct office *o)
{
	struct desk *d = o->desk;

	if (!d)
		return ERR_PTR(-ENODEV);
	occupy(d);
	return d;
}

int returned_locked(struct office *o)
{
	struct desk *d = desk_of(o);

	if (IS_ERR(d))
		return PTR_ERR(d);
	vacate(d);
	return 0;
}

static unsigned long quiet(struct desk *d)
{
	unsigned long flags;

	spin_lock_irqsave(&d->fast, flags);
	return flags;
}

void flags_are_returned(struct desk *d)
{
	unsigned long flags = quiet(d);

	spin_unlock_irqrestore(&d->fast, flags);
}

static void occupy_if(struct desk *d, bool wanted)
{
	if (wanted)
		occupy(d);
}

void by_argument(struct desk *d, bool wanted)
{
	occupy_if(d, false);
	occupy_if(d, true);
	vacate(d);
	occupy_if(d, wanted);
	if (wanted)
		vacate(d);
}
