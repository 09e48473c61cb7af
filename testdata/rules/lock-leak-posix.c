/* POSIX locks. A lock's error result need not be checked, and a wait gives its mutex back. */
#include <pthread.h>

struct pool { pthread_mutex_t lock; pthread_cond_t filled; pthread_rwlock_t names; int items; int closed; };

int take(struct pool *p)
{
	pthread_mutex_lock(&p->lock);
	while (!p->items) {
		if (p->closed)
			return -1;	/* expect: lock-leak */
		pthread_cond_wait(&p->filled, &p->lock);
	}
	p->items--;
	pthread_mutex_unlock(&p->lock);
	return 0;
}

int take_fixed(struct pool *p)
{
	if (pthread_mutex_lock(&p->lock) != 0)
		return -1;
	while (!p->items && !p->closed)
		pthread_cond_wait(&p->filled, &p->lock);
	pthread_mutex_unlock(&p->lock);
	return 0;
}

int peek(struct pool *p, int quick)
{
	if (pthread_rwlock_tryrdlock(&p->names))
		return -1;
	if (quick)
		return 0;	/* expect: lock-leak */
	pthread_rwlock_unlock(&p->names);
	return 0;
}

int peek_fixed(struct pool *p)
{
	if (pthread_rwlock_tryrdlock(&p->names))
		return -1;
	pthread_rwlock_unlock(&p->names);
	return 0;
}
