/* A file that undefines a header's macro calls the function behind it. */
#include <pthread.h>
#include "tally.h"
#undef grow

pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;

void *tallied_grow(void *block)
{
	pthread_mutex_lock(&tally_lock);
	block = grow(block);
	pthread_mutex_unlock(&tally_lock);
	return block;
}
