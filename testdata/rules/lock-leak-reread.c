/* A value that was saved from memory need not equal a later read of it. */
#include "kernel.h"

struct tally {
	struct mutex lock;
	int count;
};

void recount(struct tally *t);

int refresh(struct tally *t)
{
	int before = t->count;

	mutex_lock(&t->lock);
	recount(t);
	if (before != t->count)
		return -1; /* expect: lock-leak */
	mutex_unlock(&t->lock);
	return 0;
}

int refresh_correctly(struct tally *t)
{
	int before = t->count;

	mutex_lock(&t->lock);
	recount(t);
	if (before != t->count) {
		mutex_unlock(&t->lock);
		return -1;
	}
	mutex_unlock(&t->lock);
	return 0;
}
