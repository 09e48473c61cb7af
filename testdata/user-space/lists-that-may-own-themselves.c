/* A helper frees a list only if that stands alone. One inside another object does not. */
#include <pthread.h>
#include <stdlib.h>

struct list { int count, is_alone; };
struct pantry { pthread_mutex_t lock; struct list jars; int is_empty; };

static void clear(struct list *l)
{
	l->count = 0;
	if (l->is_alone)
		free(l);
}

static void pull_down(struct pantry *p)
{
	if (p->is_empty)
		free(p);
}

void sweep(struct pantry *p)
{
	pthread_mutex_lock(&p->lock);
	clear(&p->jars);
	pthread_mutex_unlock(&p->lock);
}

void move_out(struct pantry *p)
{
	pthread_mutex_lock(&p->lock);
	pull_down(p);	/* expect: freed-lock */
	pthread_mutex_unlock(&p->lock);
}
