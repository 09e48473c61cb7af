/* A lock that is lost just before the process ends keeps nobody waiting. */
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_t clerk;

int write_page(int number);

static int write_title(void)
{
	pthread_mutex_lock(&ledger);
	if (write_page(0) < 0)
		return -1;	/* expect-note: lock-leak */
	pthread_mutex_unlock(&ledger);
	return 0;
}

static int write_front(void)
{
	int err = write_title();

	if (err)
		return err;
	return write_page(1);
}

static int write_body(void)
{
	pthread_mutex_lock(&ledger);
	if (write_page(2) < 0)
		return -1;	/* expect: lock-leak */
	pthread_mutex_unlock(&ledger);
	return 0;
}

static int write_index(void)
{
	pthread_mutex_lock(&ledger);
	if (write_page(3) < 0)
		return -1;	/* expect: lock-leak */
	pthread_mutex_unlock(&ledger);
	return 0;
}

void publish(void)
{
	if (write_front() != 0)
		exit(1);
	if (write_body() != 0)
		return;
	if (write_index() != 0) {
		pthread_join(clerk, NULL);
		exit(1);
	}
}

void abandon(const char *why);

int write_errata(int count)
{
	pthread_mutex_lock(&ledger);
	if (count < 10) {
		pthread_mutex_unlock(&ledger);
		return count;
	}
	abandon("too many");
}	/* expect-note: lock-leak */

static void remark(const char *text);

static void *reserve(size_t size)
{
	void *room = malloc(size);

	if (!room) {
		remark("no room");
		abort();
	}
	return room;
}

static void remark(const char *text)
{
	pthread_mutex_lock(&ledger);
	free(reserve(80));	/* expect-note: double-lock */
	pthread_mutex_unlock(&ledger);
}

void close_ledger(void)
{
	pthread_mutex_lock(&ledger);
	if (write_page(4) < 0) {
		remark("torn");	/* expect: double-lock */
		abort();
	}
	pthread_mutex_unlock(&ledger);
}
