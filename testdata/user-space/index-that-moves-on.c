/* Once its index has changed, the same words name another lock. */
#include <pthread.h>

static pthread_mutex_t rungs[8] = { PTHREAD_MUTEX_INITIALIZER };
static struct {
	int height;
} ladder;

void ladder_climb(void)
{
	pthread_mutex_lock(&rungs[ladder.height]);
	ladder.height++;
	pthread_mutex_lock(&rungs[ladder.height]);
	pthread_mutex_unlock(&rungs[ladder.height]);
	ladder.height--;
	pthread_mutex_unlock(&rungs[ladder.height]);
}

void ladder_stall(void)
{
	pthread_mutex_lock(&rungs[ladder.height]);
	pthread_mutex_lock(&rungs[ladder.height]); /* expect: double-lock */
	pthread_mutex_unlock(&rungs[ladder.height]);
	pthread_mutex_unlock(&rungs[ladder.height]);
}
