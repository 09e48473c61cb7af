/* The same instance, taken again. */
#include "kernel.h"

struct bin { struct mutex lock; struct rw_semaphore sem; int count; struct bin *parent; };

void typo(struct bin *b)
{
	mutex_lock(&b->lock);
	b->count++;
	mutex_lock(&b->lock);	/* expect: double-lock */
	mutex_unlock(&b->lock);
}

void through_an_alias(struct bin *b)
{
	struct mutex *mine = &b->lock;

	mutex_lock(mine);
	mutex_lock(&b->lock);	/* expect: double-lock */
	mutex_unlock(mine);
}

void another_instance(struct bin *b)
{
	mutex_lock(&b->parent->lock);
	mutex_lock_nested(&b->lock, SINGLE_DEPTH_NESTING);
	mutex_unlock(&b->lock);
	mutex_unlock(&b->parent->lock);
}

void retry(struct bin *b)
{
again:
	mutex_lock(&b->lock);	/* expect: double-lock */
	if (b->count--)
		goto again;
	mutex_unlock(&b->lock);
}

void retry_fixed(struct bin *b)
{
again:
	mutex_lock(&b->lock);
	if (b->count--) {
		mutex_unlock(&b->lock);
		goto again;
	}
	mutex_unlock(&b->lock);
}

static void add(struct bin *b, bool locked)
{
	if (!locked)
		mutex_lock(&b->lock);
	b->count++;
	if (!locked)
		mutex_unlock(&b->lock);
}

static void add_one(struct bin *b)
{
	add(b, false);
}

void through_calls(struct bin *b)
{
	mutex_lock(&b->lock);
	add_one(b);	/* expect: double-lock */
	mutex_unlock(&b->lock);
}

void through_calls_fixed(struct bin *b)
{
	mutex_lock(&b->lock);
	add(b, true);
	mutex_unlock(&b->lock);
}

void upgrade(struct bin *b)
{
	down_read(&b->sem);
	down_write(&b->sem);	/* expect: double-lock */
	up_write(&b->sem);
	up_read(&b->sem);
}

void upgrade_fixed(struct bin *b)
{
	down_read(&b->sem);
	up_read(&b->sem);
	down_write(&b->sem);
	up_write(&b->sem);
}

void under_a_guard(struct bin *b)
{
	guard(mutex)(&b->lock);
	scoped_guard(mutex, &b->lock)	/* expect: double-lock */
		b->count++;
}
