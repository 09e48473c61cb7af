/* The holder of a recursive mutex may take it again, however it was set up. */
#define _GNU_SOURCE
#include <pthread.h>
#include <threads.h>

#define REENTRANT PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP
#define NESTING PTHREAD_MUTEX_RECURSIVE_NP
#define TWICE(m) do { pthread_mutex_lock(m); pthread_mutex_lock(m); pthread_mutex_unlock(m); pthread_mutex_unlock(m); } while (0)

struct tree { pthread_mutex_t walk, checked, wrapped, prepared, shared, leaf; mtx_t modern, simple; };
struct table { pthread_mutex_t rows, cells; };

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_mutex_t renamed = REENTRANT;
static struct table table = { .rows = REENTRANT, .cells = PTHREAD_MUTEX_INITIALIZER };
static pthread_mutexattr_t common;

static void init_nesting(pthread_mutex_t *m)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, NESTING);
	pthread_mutex_init(m, &attr);
}

static void allow_nesting(pthread_mutexattr_t *attr)
{
	pthread_mutexattr_settype(attr, PTHREAD_MUTEX_RECURSIVE);
}

void start(void)
{
	pthread_mutexattr_settype(&common, PTHREAD_MUTEX_RECURSIVE);
}

void plant(struct tree *t)
{
	pthread_mutexattr_t attr, other;

	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&t->walk, &attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutex_init(&t->checked, &attr);
	allow_nesting(&other);
	pthread_mutex_init(&t->prepared, &other);
	pthread_mutex_init(&t->shared, &common);
	pthread_mutex_init(&t->leaf, NULL);
	init_nesting(&t->wrapped);
	mtx_init(&t->modern, mtx_timed | mtx_recursive);
	mtx_init(&t->simple, mtx_plain);
}

void again(struct tree *t)
{
	static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

	TWICE(&own);	/* expect: double-lock */
	TWICE(&plain);	/* expect: double-lock */
	TWICE(&table.cells);	/* expect: double-lock */
	TWICE(&t->checked);	/* expect: double-lock */
	mtx_lock(&t->simple);
	mtx_lock(&t->simple);	/* expect: double-lock */
	mtx_unlock(&t->simple);
	mtx_unlock(&t->simple);
}

void again_fixed(struct tree *t)
{
	static pthread_mutex_t own = REENTRANT;

	TWICE(&own);
	TWICE(&nested);
	TWICE(&renamed);
	TWICE(&table.rows);
	TWICE(&t->walk);
	TWICE(&t->wrapped);
	TWICE(&t->prepared);
	TWICE(&t->shared);
	mtx_lock(&t->modern);
	mtx_lock(&t->modern);
	mtx_unlock(&t->modern);
	mtx_unlock(&t->modern);
}

/* Taking it again waits for nobody, so it does not come after the locks that were taken in between. */
void prune(struct tree *t)
{
	pthread_mutex_lock(&t->walk);
	pthread_mutex_lock(&t->leaf);
	pthread_mutex_lock(&t->walk);
	pthread_mutex_unlock(&t->walk);
	pthread_mutex_unlock(&t->leaf);
	pthread_mutex_unlock(&t->walk);
}

static void measure(struct tree *t)
{
	pthread_mutex_lock(&t->walk);
	pthread_mutex_unlock(&t->walk);
}

int graft(struct tree *t, int twig)
{
	pthread_mutex_lock(&t->walk);
	measure(t);
	if (!twig)
		return -1;	/* expect: lock-leak */
	pthread_mutex_unlock(&t->walk);
	return 0;
}
