/* Locks that depend on a condition, or on a variable that remembers one. */
/* expect nothing */
#include "kernel.h"

enum mode { SHARED, PRIVATE, FROZEN };

struct cell { struct mutex lock; struct rw_semaphore sem; enum mode mode; unsigned int flags; struct cell *peer; };

int work(struct cell *c);

void same_field(struct cell *c)
{
	if (c->mode == SHARED)
		mutex_lock(&c->lock);
	work(c);
	if (c->mode != SHARED)
		return;
	mutex_unlock(&c->lock);
}

void same_bit(struct cell *c, unsigned int options)
{
	if (!(options & 4))
		mutex_lock(&c->lock);
	work(c);
	if ((options & 4) == 0)
		mutex_unlock(&c->lock);
}

void compound(struct cell *c, int a, int b)
{
	if (a && b > 2)
		mutex_lock(&c->lock);
	work(c);
	if (!a || b <= 2)
		return;
	mutex_unlock(&c->lock);
}

void by_switch(struct cell *c, enum mode mode)
{
	switch (mode) {
	case SHARED:
		down_read(&c->sem);
		break;
	case PRIVATE:
		down_write(&c->sem);
		break;
	default:
		break;
	}
	work(c);
	if (mode == PRIVATE)
		up_write(&c->sem);
	else if (mode == SHARED)
		up_read(&c->sem);
}

void flag_in_a_loop(struct cell *c, int turns)
{
	bool locked = false;

	while (turns--) {
		if (work(c) && !locked) {
			mutex_lock(&c->lock);
			locked = true;
		}
	}
	if (locked)
		mutex_unlock(&c->lock);
}

void pointer_as_flag(struct cell *c)
{
	struct mutex *held = NULL;

	if (work(c)) {
		held = &c->lock;
		mutex_lock(held);
	}
	work(c);
	if (held)
		mutex_unlock(held);
}

void bit_as_flag(struct cell *c)
{
	unsigned int taken = 0;

	if (work(c)) {
		mutex_lock(&c->lock);
		taken |= 1;
	}
	if (work(c)) {
		down_read(&c->sem);
		taken |= 2;
	}
	if (taken & 2)
		up_read(&c->sem);
	if (taken & 1)
		mutex_unlock(&c->lock);
}

void flag_is_cleared_afterwards(struct cell *c)
{
	bool shared = c->mode == SHARED;

	if (shared)
		mutex_lock(&c->lock);
	c->mode = FROZEN;
	if (shared)
		mutex_unlock(&c->lock);
}

int error_code_as_flag(struct cell *c)
{
	int err = work(c);

	if (!err)
		mutex_lock(&c->lock);
	if (unlikely(err))
		goto out;
	mutex_unlock(&c->lock);
out:
	return err;
}

void never_returns(struct cell *c)
{
	mutex_lock(&c->lock);
	if (c->mode == FROZEN)
		panic("frozen");
	else
		mutex_unlock(&c->lock);
}
