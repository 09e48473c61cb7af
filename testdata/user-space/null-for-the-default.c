/* A callee locks only when it is given NULL, and an object that was just made is not. */
#include <pthread.h>
#include <stdlib.h>

struct lamp { int level; };

static pthread_mutex_t defaults = PTHREAD_MUTEX_INITIALIZER;
static int default_level;

void dim(struct lamp *lamp, int level)
{
	if (!lamp) {
		pthread_mutex_lock(&defaults);
		default_level = level;
		pthread_mutex_unlock(&defaults);
		return;
	}
	lamp->level = level;
}

void reset(void)
{
	pthread_mutex_lock(&defaults);
	dim(NULL, 0);	/* expect: double-lock */
	pthread_mutex_unlock(&defaults);
}

struct lamp *make_fixed(void)
{
	struct lamp *lamp = calloc(1, sizeof(*lamp));

	if (!lamp)
		return NULL;
	pthread_mutex_lock(&defaults);
	dim(lamp, default_level);
	pthread_mutex_unlock(&defaults);
	return lamp;
}
