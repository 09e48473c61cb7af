/* The only header of its name is the one that is meant, though no build file leads to it. */
#include <pthread.h>
#include "bail.h"

static pthread_mutex_t handle = PTHREAD_MUTEX_INITIALIZER;
static int turns;

int crank(int by)
{
	pthread_mutex_lock(&handle);
	BAIL_IF(by < 0);
	turns += by;
	pthread_mutex_unlock(&handle);
	return 0;
failed:
	return -1;	/* expect: lock-leak */
}
