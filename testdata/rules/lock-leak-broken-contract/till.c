/* One caller unlocks after the call, so to keep the lock is a contract. Each caller that forgets breaks it. */
#include "till.h"

int till_total(struct till *t)
{
	spin_lock(&t->lock);
	return t->coins;
}

/* This one does nothing else, so it passes the contract on. */
int till_show(struct till *t) { return till_total(t); }
int till_tax(struct till *t) { return till_total(t) / 5; }	/* expect: lock-leak */
int till_empty(struct till *t) { return till_total(t) == t->coins; }	/* expect: lock-leak */

/* No caller can take this way out today, so the claim is refuted. */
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
		return err;
	mutex_unlock(shop);
	return 0;
}
