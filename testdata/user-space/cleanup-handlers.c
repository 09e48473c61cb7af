/* A cleanup handler runs when it is popped with a non-zero argument, or when the thread is cancelled. */
#include <pthread.h>

struct inbox { pthread_mutex_t lock; pthread_cond_t filled; int letters; };

#define ON_CANCEL(handler, what) pthread_cleanup_push((void (*)(void *))&handler, (what))
#define END_SECTION() pthread_cleanup_pop(1)

static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;

static void drop(void *mutex)
{
	pthread_mutex_unlock(mutex);
}

static void abandon(void *data)
{
	struct inbox *box = data;

	pthread_mutex_unlock(&box->lock);
}

int fetch(struct inbox *box)
{
	pthread_mutex_lock(&box->lock);
	pthread_cleanup_push(drop, &box->lock);
	while (!box->letters)
		pthread_cond_wait(&box->filled, &box->lock);
	pthread_cleanup_pop(0);
	return 0;	/* expect: lock-leak */
}

int fetch_fixed(struct inbox *box)
{
	pthread_mutex_lock(&box->lock);
	pthread_cleanup_push(drop, &box->lock);
	while (!box->letters)
		pthread_cond_wait(&box->filled, &box->lock);
	pthread_cleanup_pop(1);
	return 0;
}

void post(struct inbox *box)
{
	ON_CANCEL(pthread_mutex_unlock, &journal);
	pthread_mutex_lock(&journal);
	box->letters++;
	pthread_mutex_unlock(&journal);
	END_SECTION();	/* expect: unbalanced-unlock */
}

void post_fixed(struct inbox *box)
{
	ON_CANCEL(pthread_mutex_unlock, &journal);
	pthread_mutex_lock(&journal);
	box->letters++;
	END_SECTION();
}

/* Its handler is for cancellation alone, so nothing is seen to call it. */
void await(struct inbox *box)
{
	pthread_mutex_lock(&box->lock);
	pthread_cleanup_push(abandon, box);
	pthread_cond_wait(&box->filled, &box->lock);
	pthread_cleanup_pop(0);
	pthread_mutex_unlock(&box->lock);
}

/* Handlers nest, and each keeps the argument that it was pushed with. */
void record(struct inbox *box, struct inbox *next, int now)
{
	struct inbox *first = box;

	pthread_mutex_lock(&box->lock);
	pthread_cleanup_push(drop, &box->lock);
	box = next;
	pthread_mutex_lock(&journal);
	pthread_cleanup_push(drop, &journal);
	pthread_cleanup_pop(1);
	pthread_mutex_lock(&journal);
	pthread_mutex_unlock(&journal);
	pthread_cleanup_pop(now);
	if (!now)
		pthread_mutex_unlock(&first->lock);
}

/* A handler may give locks up, but not keep one. */
static void empty_out(void *data)
{
	struct inbox *box = data;

	pthread_mutex_lock(&box->lock);
	if (!box->letters)
		return;	/* expect: lock-leak */
	box->letters = 0;
	pthread_mutex_unlock(&box->lock);
}

void idle(struct inbox *box)
{
	pthread_cleanup_push(empty_out, box);
	pthread_testcancel();
	pthread_cleanup_pop(0);
}
