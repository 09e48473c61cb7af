#include <pthread.h>
#include "../port.h"

void port_lock(void *mutex) { pthread_mutex_lock(mutex); }
void port_unlock(void *mutex) { pthread_mutex_unlock(mutex); }
