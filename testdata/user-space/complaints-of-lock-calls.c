/* A plain mutex fails only when misused, so the complaint about that is not made under the log's own lock. */
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER, ring_lock = PTHREAD_MUTEX_INITIALIZER;
static int lines, used;

#define TAKE(mutex) do { if (pthread_mutex_lock(mutex)) { complain(); abort(); } } while (0)

static void complain(void)
{
	pthread_mutex_lock(&log_lock);
	lines++;
	pthread_mutex_unlock(&log_lock);
}

static void empty_ring(void)
{
	TAKE(&ring_lock);
	used = 0;
	pthread_mutex_unlock(&ring_lock);
}

static void fill_ring(void)
{
	if (++used > 99)
		complain();
}

void flush_log(void)
{
	pthread_mutex_lock(&log_lock);
	empty_ring();
	pthread_mutex_unlock(&log_lock);
}

void extend_log(void)
{
	pthread_mutex_lock(&log_lock);
	fill_ring();	/* expect: double-lock */
	pthread_mutex_unlock(&log_lock);
}
