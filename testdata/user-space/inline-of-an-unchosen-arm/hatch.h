#include <pthread.h>

#ifndef HATCH_WITHOUT_THREADS
static inline void hatch_close(pthread_mutex_t *hatch)
{
	pthread_mutex_lock(hatch);
}

static inline void hatch_open(pthread_mutex_t *hatch)
{
	pthread_mutex_unlock(hatch);
}
#endif
