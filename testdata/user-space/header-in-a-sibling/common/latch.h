#include <pthread.h>

#define LATCH(m) pthread_mutex_lock(m)
#define UNLATCH(m) pthread_mutex_unlock(m)
