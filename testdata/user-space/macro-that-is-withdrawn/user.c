#include <pthread.h>
#include "tally.h"

extern pthread_mutex_t tally_lock;

void *grow_under_the_lock(void *block)
{
	pthread_mutex_lock(&tally_lock);
	block = grow(block);	/* expect: double-lock */
	pthread_mutex_unlock(&tally_lock);
	return block;
}
