/* What `pthread_once` has run does not run again. */
#include <pthread.h>

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static pthread_mutex_t diary_lock;
static int pages;

static void prepare(void)
{
	pthread_mutex_init(&diary_lock, NULL);
}

static int diary_pages(void)
{
	pthread_once(&prepared, prepare);
	return pages;
}

void diary_turn(void)
{
	pthread_once(&prepared, prepare);
	pthread_mutex_lock(&diary_lock);
	pages = diary_pages() + 1;
	pthread_mutex_unlock(&diary_lock);
}

void diary_reset(void)
{
	pthread_mutex_lock(&diary_lock);
	prepare(); /* expect: uninitialized-lock */
	pthread_mutex_unlock(&diary_lock);
}
