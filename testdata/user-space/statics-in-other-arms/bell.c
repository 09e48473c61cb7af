/* Each file has a mutex of its own, though only one arm declares it. */
#include <pthread.h>

#ifndef HAVE_ATOMICS
static pthread_mutex_t guard;
#endif
static int quiet;

void bell_stop(void)
{
#ifdef HAVE_ATOMICS
	__sync_fetch_and_or(&quiet, 1);
#else
	pthread_mutex_lock(&guard);
	quiet = 1;
	pthread_mutex_unlock(&guard);
	pthread_mutex_destroy(&guard);
#endif
}
