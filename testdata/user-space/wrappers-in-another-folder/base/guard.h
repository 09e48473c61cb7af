#include <pthread.h>

void guard_lock(pthread_mutex_t *mutex);
void guard_unlock(pthread_mutex_t *mutex);
