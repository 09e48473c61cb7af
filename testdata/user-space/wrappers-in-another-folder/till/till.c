/* only this file is named */
#include "../base/guard.h"

struct till {
	pthread_mutex_t lock;
	int coins;
};

int till_pay(struct till *till)
{
	guard_lock(&till->lock);
	if (!till->coins)
		return -1; /* expect: lock-leak */
	till->coins--;
	guard_unlock(&till->lock);
	return 0;
}

void till_fill(struct till *till)
{
	guard_lock(&till->lock);
	till->coins++;
	guard_unlock(&till->lock);
}
