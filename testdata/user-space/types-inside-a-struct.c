/* A tag or an enumerator that is defined inside a struct is known in the rest of the file. */
#include <pthread.h>

struct gate {
	pthread_mutex_t lock;
};

struct yard {
	pthread_mutex_t lock;
	enum { YARD_SHUT, YARD_OPEN } state;
	struct pen {
		struct gate gate;
	} *pens;
};

void yard_close(struct yard *yard, struct gate *gate)
{
	pthread_mutex_lock(&yard->lock);
	pthread_mutex_lock(&gate->lock); /* expect: lock-order */
	pthread_mutex_unlock(&gate->lock);
	pthread_mutex_unlock(&yard->lock);
}

void pen_close(struct yard *yard, struct pen *pen)
{
	pthread_mutex_lock(&pen->gate.lock);
	pthread_mutex_lock(&yard->lock);
	pthread_mutex_unlock(&yard->lock);
	pthread_mutex_unlock(&pen->gate.lock);
}

void yard_sweep(struct yard *yard, int state)
{
	if (state == YARD_SHUT)
		pthread_mutex_lock(&yard->lock);
	yard->pens = 0;
	if (!state)
		pthread_mutex_unlock(&yard->lock);
}
