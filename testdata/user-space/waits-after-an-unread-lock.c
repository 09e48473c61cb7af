/* Code that was not read, and is given the mutex, may have taken it. */
#include <pthread.h>

void library_enter(pthread_mutex_t *mutex);
void library_leave(pthread_mutex_t *mutex);

static pthread_mutex_t hall = PTHREAD_MUTEX_INITIALIZER, yard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t called = PTHREAD_COND_INITIALIZER;

static void *wait_in_the_hall(void *unused)
{
	library_enter(&hall);
	pthread_cond_wait(&called, &hall);
	library_leave(&hall);
	return unused;
}

static void *wait_in_the_yard(void *unused)
{
	pthread_cond_wait(&called, &yard);	/* expect: missing-lock */
	return unused;
}

void open_doors(pthread_t *threads)
{
	pthread_create(threads, 0, wait_in_the_hall, 0);
	pthread_create(threads + 1, 0, wait_in_the_yard, 0);
}
