/* Only the build knows where this header lies. */
#include "latch.h"

struct door { pthread_mutex_t lock; int ajar; };

int shut(struct door *d)
{
	LATCH(&d->lock);
	if (!d->ajar)
		return -1;	/* expect: lock-leak */
	UNLATCH(&d->lock);
	return 0;
}

int shut_fixed(struct door *d)
{
	LATCH(&d->lock);
	d->ajar = 0;
	pthread_mutex_unlock(&d->lock);
	return 0;
}
