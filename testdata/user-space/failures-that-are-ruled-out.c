/* A callee that fails only for what its caller has ruled out does not fail there. */
#include <pthread.h>

struct crate { struct crate *next; };
struct stack { pthread_mutex_t lock; struct crate *top; int height; };

void weigh(struct crate *c);

static int put(struct stack *s, struct crate *c)
{
	if (!c)
		return -1;
	weigh(c);
	s->top = c;
	return 0;
}

static int put_and_count(struct stack *s, struct crate *c)
{
	int status = put(s, c);

	s->height++;
	return status;
}

int load(struct stack *s, struct crate *c)
{
	int status;

	if (!c)
		return -1;
	pthread_mutex_lock(&s->lock);
	if ((status = put_and_count(s, c)) < 0)
		return status;
	pthread_mutex_unlock(&s->lock);
	return 0;
}

int load_any(struct stack *s, struct crate *c)
{
	int status;

	pthread_mutex_lock(&s->lock);
	if ((status = put_and_count(s, c)) < 0)
		return status;	/* expect: lock-leak */
	pthread_mutex_unlock(&s->lock);
	return 0;
}
