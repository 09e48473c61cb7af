/* In user space, an updater fetches the old value just as a reader does. */
#include <stdlib.h>
#include "urcu.h"

static int *menu;

int main(void)
{
	int *old = rcu_dereference(menu);

	menu = NULL;
	synchronize_rcu();
	free(old);
	return 0;
}

int first_dish(void)
{
	int dish;

	rcu_read_lock();
	if (!rcu_dereference(menu))
		return -1;	/* expect: lock-leak */
	dish = *rcu_dereference(menu);
	rcu_read_unlock();
	return dish;
}
