/* The kernel's calls cannot release a POSIX mutex, so this one is the program's own. */
#include <pthread.h>

void mutex_unlock(void *mutex);

static pthread_mutex_t desk = PTHREAD_MUTEX_INITIALIZER;
static int letters;

int post(int count)
{
	pthread_mutex_lock(&desk);
	if (!count)
		return -1;	/* expect: lock-leak */
	letters += count;
	mutex_unlock(&desk);
	return 0;
}
