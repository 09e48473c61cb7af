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
