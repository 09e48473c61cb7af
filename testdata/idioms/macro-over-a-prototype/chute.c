/* One header declares the wrappers, and another makes them macros. */
#include "calls.h"
#include "system.h"

struct chute {
	struct hold hold;
	int parcels;
};

int chute_take(struct chute *chute)
{
	hold_enter(&chute->hold);
	if (!chute->parcels)
		return -1; /* expect: lock-leak */
	chute->parcels--;
	hold_leave(&chute->hold);
	return 0;
}

void chute_add(struct chute *chute)
{
	hold_enter(&chute->hold);
	chute->parcels++;
	hold_leave(&chute->hold);
}
