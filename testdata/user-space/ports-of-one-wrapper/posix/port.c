#include <pthread.h>
#include <stdlib.h>
#include "../port.h"

struct latch {
	pthread_mutex_t mutex;
};

void latch_close(struct latch *latch)
{
	pthread_mutex_lock(&latch->mutex);
}

void latch_open(struct latch *latch)
{
	pthread_mutex_unlock(&latch->mutex);
}

void port_halt(void)
{
	exit(1);
}
