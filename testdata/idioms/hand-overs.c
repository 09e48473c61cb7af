/* A lock that changes hands: to a callee, along a chain, and for a while. */
/* expect nothing */
#include "kernel.h"

struct link { struct mutex lock; struct link *next; int pending; };

static int finish(struct link *l)
{
	int pending = l->pending;

	mutex_unlock(&l->lock);
	return pending;
}

int to_a_callee(struct link *l)
{
	mutex_lock(&l->lock);
	return finish(l);
}

static bool finish_if_idle(struct link *l)
{
	if (l->pending)
		return false;
	mutex_unlock(&l->lock);
	return true;
}

void to_a_callee_perhaps(struct link *l)
{
	mutex_lock(&l->lock);
	if (!finish_if_idle(l))
		mutex_unlock(&l->lock);
}

void hand_over_hand(struct link *l)
{
	mutex_lock(&l->lock);
	while (l->next) {
		struct link *next = l->next;

		mutex_lock_nested(&next->lock, SINGLE_DEPTH_NESTING);
		mutex_unlock(&l->lock);
		l = next;
	}
	mutex_unlock(&l->lock);
}

static void wait_until_idle(struct link *l)
{
	while (l->pending) {
		mutex_unlock(&l->lock);
		msleep(1);
		mutex_lock(&l->lock);
	}
}

void drop_and_retake(struct link *l)
{
	mutex_lock(&l->lock);
	wait_until_idle(l);
	mutex_unlock(&l->lock);
}

void signal_another_task(struct semaphore *ready)
{
	up(ready);
}
