/* Callers that all inherit one function's leak do not make a custom of it. */
#include <pthread.h>

struct mill { pthread_mutex_t lock; int grain; };

static int grind(struct mill *m)
{
	pthread_mutex_lock(&m->lock);
	if (m->grain)
		return 0;	/* expect: lock-leak */
	pthread_mutex_unlock(&m->lock);
	return -1;
}

int grind_fixed(struct mill *m)
{
	int grain;

	pthread_mutex_lock(&m->lock);
	grain = m->grain;
	pthread_mutex_unlock(&m->lock);
	return grain ? 0 : -1;
}

int wheat(struct mill *m) { return grind(m); }
int rye(struct mill *m) { return grind(m); }
int oats(struct mill *m) { return grind(m); }
int barley(struct mill *m) { return grind(m); }
