#include "guard.h"

void guard_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
}

void guard_unlock(pthread_mutex_t *mutex)
{
	pthread_mutex_unlock(mutex);
}
