/* A join waits for the thread that its handle names, and for no other. */
#include <pthread.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_t clerk, courier;

static void *book(void *unused)
{
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
	return NULL;
}

static void *deliver(void *unused)
{
	return NULL;
}

void hire(void)
{
	pthread_create(&clerk, NULL, book, NULL);
	pthread_create(&courier, NULL, deliver, NULL);
}

void dismiss(void)
{
	pthread_mutex_lock(&ledger);
	pthread_join(clerk, NULL);	/* expect: wait-under-lock */
	pthread_mutex_unlock(&ledger);
}

void dismiss_fixed(void)
{
	pthread_t temp;

	pthread_create(&temp, NULL, deliver, NULL);
	pthread_mutex_lock(&ledger);
	pthread_join(courier, NULL);
	pthread_join(temp, NULL);
	pthread_mutex_unlock(&ledger);
	pthread_join(clerk, NULL);
}
