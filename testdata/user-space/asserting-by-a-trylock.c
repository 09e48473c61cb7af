/* A mutex cannot be asked whether it is held, so an assertion tries for it and expects to fail. */
#include <pthread.h>

#define CHECK(truth) do { if (!(truth)) complain(); } while (0)

static pthread_mutex_t pantry = PTHREAD_MUTEX_INITIALIZER;
static int jars;

void complain(void);

static void add_jar(void)
{
	CHECK(pthread_mutex_trylock(&pantry) != 0);
	jars++;
}	/* expect-note: lock-leak */

void stock(void)
{
	pthread_mutex_lock(&pantry);
	add_jar();
	pthread_mutex_unlock(&pantry);
}

void nibble(void)
{
	if (pthread_mutex_trylock(&pantry) == 0)
		jars--;
}	/* expect: lock-leak */
