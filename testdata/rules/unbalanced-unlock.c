/* Unlocks on paths that hold nothing. */
#include "kernel.h"

struct tank { struct mutex lock; int level; int sealed; };

int jumps_past_the_lock(struct tank *t, int amount)
{
	int err = -EINVAL;

	if (amount < 0)
		goto out;
	mutex_lock(&t->lock);
	t->level += amount;
	err = 0;
out:
	mutex_unlock(&t->lock);	/* expect: unbalanced-unlock */
	return err;
}

int jumps_past_both(struct tank *t, int amount)
{
	int err = -EINVAL;

	if (amount < 0)
		goto out;
	mutex_lock(&t->lock);
	t->level += amount;
	err = 0;
	mutex_unlock(&t->lock);
out:
	return err;
}

int twice(struct tank *t)
{
	int err = 0;

	mutex_lock(&t->lock);
	if (t->sealed) {
		mutex_unlock(&t->lock);
		err = -EBUSY;
	}
	mutex_unlock(&t->lock);	/* expect: unbalanced-unlock */
	return err;
}

int interrupted(struct tank *t)
{
	int err = mutex_lock_interruptible(&t->lock);

	if (!err)
		t->level = 0;
	mutex_unlock(&t->lock);	/* expect: unbalanced-unlock */
	return err;
}

int interrupted_fixed(struct tank *t)
{
	int err = mutex_lock_interruptible(&t->lock);

	if (!err) {
		t->level = 0;
		mutex_unlock(&t->lock);
	}
	return err;
}

static void drain_and_unlock(struct tank *t)
{
	t->level = 0;
	mutex_unlock(&t->lock);
}

void after_a_hand_over(struct tank *t)
{
	mutex_lock(&t->lock);
	drain_and_unlock(t);
	mutex_unlock(&t->lock);	/* expect: unbalanced-unlock */
}

void after_a_hand_over_fixed(struct tank *t)
{
	mutex_lock(&t->lock);
	drain_and_unlock(t);
}

int inside_a_guard(struct tank *t)
{
	guard(mutex)(&t->lock);	/* expect: unbalanced-unlock */
	if (t->sealed) {
		mutex_unlock(&t->lock);
		return -EBUSY;
	}
	return 0;
}

int inside_a_guard_fixed(struct tank *t)
{
	guard(mutex)(&t->lock);
	if (t->sealed)
		return -EBUSY;
	return 0;
}
