/* Each pair of accesses lacks a common lock. Only the twins are shown to race. */
#include <pthread.h>
#include <stdlib.h>

struct gate { pthread_mutex_t mutex; pthread_t holder; int depth, visits; };
struct latch_ops { void (*close)(void); void (*open)(void); };

static struct gate gate = { PTHREAD_MUTEX_INITIALIZER };
static pthread_mutex_t book = PTHREAD_MUTEX_INITIALIZER;
static int crashes, warnings, pages, lines, words;
static char *early, *late;

int probe(void);
void vendor_enter(pthread_mutex_t *mutex);
void vendor_leave(pthread_mutex_t *mutex);
const struct latch_ops *latch_of(int kind);

static void crash(void) { crashes += probe(); abort(); }
static void complain(void) { warnings += 2; }	/* expect: missing-lock */

static void *fails(void *unused)
{
	if (probe() < 0)
		crash();
	if (probe() > 9)
		complain();
	return NULL;
}

static int is_mine(struct gate *g, pthread_t me) { return g->holder == me; }

static void enter(struct gate *g)
{
	pthread_t me = pthread_self();

	if (is_mine(g, me)) {
		g->depth++;
		return;
	}
	pthread_mutex_lock(&g->mutex);
	g->holder = me;
	g->depth++;
	g->visits++;
}

static void leave(struct gate *g)
{
	if (--g->depth == 0) {
		g->holder = 0;
		pthread_mutex_unlock(&g->mutex);
	}
}

static void *visits(void *unused)
{
	gate.visits++;	/* expect: missing-lock */
	enter(&gate);
	leave(&gate);
	return NULL;
}

static void need_early(void) { if (!early) early = malloc(8); }
static void need_late(void) { if (!late) late = malloc(8); }	/* expect: missing-lock */

static void *fills(void *unused)
{
	need_early();
	need_late();
	return NULL;
}

static void *fills_too(void *unused)
{
	need_early();
	need_late();
	return NULL;
}

static void close_book(void) { pthread_mutex_lock(&book); }
static void open_book(void) { pthread_mutex_unlock(&book); }
static void skip(void) { }
const struct latch_ops threaded = { .close = close_book, .open = open_book }, single = { .close = skip, .open = skip };

static void *writes(void *unused)
{
	words++;	/* expect: missing-lock */
	vendor_enter(&book);
	pages++;
	vendor_leave(&book);
	pthread_mutex_lock(&book);
	pages++, words++;
	pthread_mutex_unlock(&book);
	return NULL;
}

static void *counts(void *unused)
{
	const struct latch_ops *latch = latch_of(1);

	latch->close();
	lines++;
	latch->open();
	pthread_mutex_lock(&book);
	lines++;
	pthread_mutex_unlock(&book);
	return NULL;
}

static char *sleeper;

/* Two threads that store one constant agree, in a pointer too. */
static void *yawns(void *unused)
{
	pthread_mutex_lock(&book);
	sleeper = NULL;
	pthread_mutex_unlock(&book);
	sleeper = NULL;
	return NULL;
}

int main(void)
{
	pthread_t thread;

	need_early();
	pthread_create(&thread, NULL, fills, NULL);
	pthread_create(&thread, NULL, fills_too, NULL);
	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, fails, NULL);
		pthread_create(&thread, NULL, visits, NULL);
		pthread_create(&thread, NULL, writes, NULL);
		pthread_create(&thread, NULL, counts, NULL);
		pthread_create(&thread, NULL, yawns, NULL);
	}
	return 0;
}
