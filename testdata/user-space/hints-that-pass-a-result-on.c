/* A macro that only passes its argument on keeps what a lock call has answered. */
#include <pthread.h>

#define rarely(test) (test)

struct booth { pthread_mutex_t lock; int calls; };

static int enter(struct booth *b)
{
	return pthread_mutex_lock(&b->lock) ? -1 : 0;
}

int dial(struct booth *b)
{
	if (rarely(enter(b) != 0))
		return -1;
	b->calls++;
	pthread_mutex_unlock(&b->lock);
	return 0;
}

int redial(struct booth *b)
{
	if (rarely(enter(b) == 0))
		return -1;	/* expect: lock-leak */
	return b->calls;
}
