/* Where a lock is taken only at times, how some other work went does not tell whether it is held. */
#include "kernel.h"

struct line { struct mutex lock; int sent; };
int await_room(struct line *l);

int send_word(struct line *l, int word)
{
	int status;

	if ((word >> 8) != 1)
		mutex_lock(&l->lock);
	status = await_room(l);
	if (status)
		return status;	/* expect: lock-leak */
	l->sent++;
	if ((word >> 8) != 2)
		mutex_unlock(&l->lock);
	return 0;	/* expect-note: lock-leak */
}

int send_plain_word(struct line *l, int word)
{
	int status;

	if ((word >> 8) != 1)
		mutex_lock(&l->lock);
	status = await_room(l);
	if (!status)
		l->sent++;
	if ((word >> 8) != 1)
		mutex_unlock(&l->lock);
	return status;
}
