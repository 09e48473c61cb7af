/* A comment may say that the caller holds the lock which a function lets go of. */
#include <pthread.h>

static pthread_mutex_t porch = PTHREAD_MUTEX_INITIALIZER;
static int lamps;

/* The mutex must be locked. */
void leave_porch(void)
{
	lamps--;
	pthread_mutex_unlock(&porch);	/* expect-note: unbalanced-unlock */
}

void run_off(void)
{
	lamps = 0;
	pthread_mutex_unlock(&porch);	/* expect: unbalanced-unlock */
}
