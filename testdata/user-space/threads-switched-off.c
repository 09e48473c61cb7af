/* A build with no threads needs no locks, and says nothing of the build that has them. */
#include <pthread.h>

#if defined(NO_THREADS)
#define TAKE(mutex)
#define TRY(mutex) 0
#define GIVE(mutex) do { } while (0)
#else
#define TAKE(mutex) pthread_mutex_lock(mutex)
#define TRY(mutex) pthread_mutex_trylock(mutex)
#define GIVE(mutex) pthread_mutex_unlock(mutex)
#endif

static pthread_mutex_t jar = PTHREAD_MUTEX_INITIALIZER;
static int sweets;

int take_one(void)
{
	TAKE(&jar);
	if (!sweets)
		return -1;	/* expect: lock-leak */
	sweets--;
	GIVE(&jar);
	return 0;
}

int sneak_one(void)
{
	if (TRY(&jar))
		return -1;
	sweets--;
	GIVE(&jar);
	return 0;
}
