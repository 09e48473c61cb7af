/* A counter that goes up by one equals its bound just when the loop has run out. */
#include "kernel.h"

struct locker { spinlock_t lock; int is_free; };
extern struct locker lockers[16];

int empty_all(void)
{
	struct locker *l;
	int i, emptied = 0;

	for (i = 0; i < 16; i++) {
		for (; i < 16; i++) {
			l = &lockers[i];
			spin_lock(&l->lock);
			if (!l->is_free)
				break;
			spin_unlock(&l->lock);
		}
		if (i == 16)
			break;
		if (l->is_free < 0) {
			spin_unlock(&l->lock);
			continue;
		}
		l->is_free = ++emptied;
		spin_unlock(&l->lock);
	}
	return emptied;
}

int claim_one(struct locker *row, int count, int is_closed)
{
	int i;

	for (i = 0; i < count; i++) {
		spin_lock(&row[i].lock);
		if (row[i].is_free)
			break;
		spin_unlock(&row[i].lock);
	}
	if (i == count)
		return -EBUSY;
	if (is_closed)
		return -EINVAL;	/* expect: lock-leak */
	row[i].is_free = 0;
	spin_unlock(&row[i].lock);
	return i;
}
