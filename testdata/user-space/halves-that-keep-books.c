/* A lock of the project's own may note its owner or its mode. That is no work to be done under it. */
#include <errno.h>
#include <pthread.h>

struct latch { pthread_rwlock_t body; int mode; };
struct turn { pthread_mutex_t body; };
struct lamp { pthread_mutex_t lock; int lit; };
struct bell { pthread_mutex_t lock; int rung; };

int last_error;

void strike(struct bell *b);

void latch_read(struct latch *l)
{
	pthread_rwlock_rdlock(&l->body);
	l->mode = 1;
}	/* expect-note: lock-leak */

void latch_drop(struct latch *l)
{
	l->mode = 0;
	pthread_rwlock_unlock(&l->body);
}

int turn_take(struct turn *t)
{
	if (pthread_mutex_lock(&t->body)) {
		last_error = EINVAL;
		return last_error;
	}
	return 0;	/* expect-note: lock-leak */
}

int turn_give(struct turn *t)
{
	if (pthread_mutex_unlock(&t->body)) {
		last_error = EINVAL;
		return last_error;
	}
	return 0;
}

/* To ask whether the lock is in use is no work either. */
static pthread_mutex_t hatch = PTHREAD_MUTEX_INITIALIZER;
extern int is_crowded;

int hatch_shut(void) { return is_crowded ? pthread_mutex_lock(&hatch) : 0; }

int hatch_open(void)
{
	if (is_crowded)
		return pthread_mutex_unlock(&hatch);
	return 0;
}

/* Another function uses this lock in the plain way, so it is no wrapper's. */
void lamp_on(struct lamp *l)
{
	pthread_mutex_lock(&l->lock);
	l->lit = 1;
}	/* expect: lock-leak */

void lamp_off(struct lamp *l)
{
	l->lit = 0;
	pthread_mutex_unlock(&l->lock);	/* expect: unbalanced-unlock */
}

void lamp_flip(struct lamp *l)
{
	pthread_mutex_lock(&l->lock);
	l->lit = !l->lit;
	pthread_mutex_unlock(&l->lock);
}

/* These two have work to do. */
void bell_ring(struct bell *b)
{
	pthread_mutex_lock(&b->lock);
	b->rung++;
	strike(b);
}	/* expect: lock-leak */

int bell_count(struct bell *b)
{
	int rung = b->rung;

	pthread_mutex_unlock(&b->lock);	/* expect: unbalanced-unlock */
	return rung;
}
