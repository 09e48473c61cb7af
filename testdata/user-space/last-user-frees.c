/* Whoever drops the last reference is alone with the object. */
#include <pthread.h>
#include <stdlib.h>

struct raft { pthread_mutex_t lock; int riders, knots; };

static void *step_off(void *data)
{
	struct raft *r = data;

	pthread_mutex_lock(&r->lock);
	r->riders--;
	if (r->riders == 0) {
		pthread_mutex_unlock(&r->lock);
		free(r);
		return NULL;
	}
	pthread_mutex_unlock(&r->lock);
	return NULL;
}

static void *scuttle(void *data)
{
	free(data);	/* expect: missing-lock */
	return NULL;
}

static void tie(struct raft *r)
{
	pthread_mutex_lock(&r->lock);
	r->knots++;
	pthread_mutex_unlock(&r->lock);
}

void cross(pthread_t *thread, struct raft *r)
{
	pthread_create(thread, NULL, step_off, r);
	tie(r);
}

void cross_in_haste(pthread_t *thread, struct raft *r)
{
	pthread_create(thread, NULL, scuttle, r);
	tie(r);
}
