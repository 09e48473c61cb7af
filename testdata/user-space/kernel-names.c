/* A program's own wrappers mean what they say, although the kernel has calls of the same names. */
#include <pthread.h>

#define mutex_lock(m) pthread_mutex_lock(m)
#define mutex_unlock pthread_mutex_unlock
#define mutex_trylock(m) pthread_mutex_trylock(m)
#define spin_unlock(s) mutex_unlock(s)

static inline void spin_lock(pthread_mutex_t *s)
{
	mutex_lock(s);
}

struct shelf { pthread_mutex_t lock; pthread_mutex_t index; int books; };

int lend(struct shelf *s)
{
	mutex_lock(&s->lock);
	if (!s->books)
		return -1;	/* expect: lock-leak */
	pthread_mutex_unlock(&s->lock);
	return 0;
}

int lend_fixed(struct shelf *s)
{
	if (mutex_trylock(&s->lock))
		return -1;
	s->books--;
	mutex_unlock(&s->lock);
	return 0;
}

void catalogue(struct shelf *s)
{
	spin_lock(&s->index);
	mutex_lock(&s->lock);
	pthread_mutex_unlock(&s->lock);
	spin_unlock(&s->index);
}
