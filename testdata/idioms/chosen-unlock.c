/* The callee is picked by a conditional expression. */
#include "kernel.h"

struct shelf { struct rw_semaphore sem; int books; };

static void shelf_unlock(struct shelf *s, int writing)
{
	(writing ? up_write : up_read)(&s->sem);
}

int shelf_add(struct shelf *s)
{
	down_write(&s->sem);
	s->books++;
	shelf_unlock(s, 1);
	return 0;
}

int shelf_take(struct shelf *s)
{
	down_write(&s->sem);
	if (!s->books)
		return -1; /* expect: lock-leak */
	s->books--;
	shelf_unlock(s, 1);
	return 0;
}
