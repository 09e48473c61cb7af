/* One caller happens to even out a leak that all the others suffer from. It is still the callee's. */
#include "till.h"

int till_total(struct till *t)
{
	spin_lock(&t->lock);
	return t->coins;	/* expect: lock-leak */
}

int till_show(struct till *t) { return till_total(t); }
int till_tax(struct till *t) { return till_total(t) / 5; }
int till_empty(struct till *t) { return !till_total(t); }

/* No caller can take this way out today, so it is only a hazard. */
static int till_reset(struct till *t)
{
	t->coins = 0;
	return 0;
}

int till_close(struct till *t, struct mutex *shop)
{
	int err;

	mutex_lock(shop);
	err = till_reset(t);
	if (err)
		return err;	/* expect-note: lock-leak */
	mutex_unlock(shop);
	return 0;
}
