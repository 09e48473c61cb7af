/* A loop that only another task can end gets another answer in a later turn. */
#include "kernel.h"

struct drain { int left, moving; };
void shake(struct drain *d);

void empty(struct drain *d)
{
	while (d->left) {
		rcu_read_lock();
		if (d->moving)
			continue;
		shake(d);
		rcu_read_unlock();
	}
}	/* expect: lock-leak */

void empty_in_balance(struct drain *d)
{
	while (d->left) {
		rcu_read_lock();
		if (!d->moving)
			shake(d);
		rcu_read_unlock();
	}
}
