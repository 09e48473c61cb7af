/* To copy guarded data out is work, so the function is no mere lock wrapper. To hand out the lock's address is none. */
#include "kernel.h"

static DEFINE_MUTEX(seats_lock);
static int seats[16];

int seat_owner(int seat, int *owner)
{
	mutex_lock(&seats_lock);
	*owner = seats[seat];
	return 0; /* expect: lock-leak */
}

void seats_enter(struct mutex **held)
{
	mutex_lock(&seats_lock);
	*held = &seats_lock;
}
