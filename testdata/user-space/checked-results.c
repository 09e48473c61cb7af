/* The ways in which programs check what a lock or an unlock returns. */
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) do { int status = (call); if (status) { perror(#call); abort(); } } while (0)
#define TRY(call) do { if ((call) != 0) return -1; } while (0)

struct gate { pthread_mutex_t lock; int open; };

static int enter(struct gate *g)
{
	int status = pthread_mutex_lock(&g->lock);

	if (status == EOWNERDEAD)
		status = pthread_mutex_consistent(&g->lock);
	return -status;
}

int swing(struct gate *g)
{
	MUST(pthread_mutex_lock(&g->lock));
	if (g->open)
		return 1;	/* expect: lock-leak */
	MUST(pthread_mutex_unlock(&g->lock));
	return 0;
}

int swing_fixed(struct gate *g)
{
	TRY(pthread_mutex_lock(&g->lock));
	g->open = 1;
	TRY(pthread_mutex_unlock(&g->lock));
	return 0;
}

int recover(struct gate *g)
{
	if (enter(g) < 0)
		return -1;
	if (g->open)
		return 1;	/* expect: lock-leak */
	pthread_mutex_unlock(&g->lock);
	return 0;
}

int recover_fixed(struct gate *g)
{
	if (enter(g) < 0)
		return -1;
	g->open = 1;
	pthread_mutex_unlock(&g->lock);
	return 0;
}

int nudge(struct gate *g)
{
	if (pthread_mutex_trylock(&g->lock) == EBUSY)
		return -1;
	if (g->open)
		return 1;	/* expect: lock-leak */
	pthread_mutex_unlock(&g->lock);
	return 0;
}

int nudge_fixed(struct gate *g)
{
	if (pthread_mutex_trylock(&g->lock) == EBUSY)
		return -1;
	g->open = 1;
	pthread_mutex_unlock(&g->lock);
	return 0;
}

int wait_fixed(struct gate *g, const struct timespec *until)
{
	if (pthread_mutex_timedlock(&g->lock, until) == ETIMEDOUT)
		return -1;
	g->open = 1;
	pthread_mutex_unlock(&g->lock);
	return 0;
}

int wait_briefly(struct gate *g, const struct timespec *until)
{
	int status = pthread_mutex_timedlock(&g->lock, until);

	if (status > 0)
		return -status;
	pthread_mutex_unlock(&g->lock);
	return 0;
}

/* Trying for a lock is how a function asserts that its caller holds it. */
static void oil(struct gate *g)
{
	assert(pthread_mutex_trylock(&g->lock) == EBUSY);
	g->open = 0;
}

void service(struct gate *g)
{
	pthread_mutex_lock(&g->lock);
	oil(g);
	pthread_mutex_unlock(&g->lock);
}

static void lock_quietly(pthread_mutex_t *m)
{
	(void)pthread_mutex_lock(m);
}

static void lock_loudly(pthread_mutex_t *m)
{
	if (pthread_mutex_lock(m))
		perror("lock");
}

int slam(struct gate *g, int how)
{
	lock_quietly(&g->lock);
	if (how == 1)
		return -1;	/* expect: lock-leak */
	pthread_mutex_unlock(&g->lock);
	lock_loudly(&g->lock);
	if (how == 2)
		return -1;	/* expect: lock-leak */
	pthread_mutex_unlock(&g->lock);
	return 0;
}

void slam_fixed(struct gate *g)
{
	lock_quietly(&g->lock);
	pthread_mutex_unlock(&g->lock);
	lock_loudly(&g->lock);
	pthread_mutex_unlock(&g->lock);
}
