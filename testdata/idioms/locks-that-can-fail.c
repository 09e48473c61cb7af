/* Trylocks, interruptible locks, and locks that come with the last reference. */
/* expect nothing */
#include "kernel.h"

struct slot { struct mutex lock; spinlock_t fast; struct semaphore sem; atomic_t users; refcount_t refs; };

int try_or_wait(struct slot *s, bool nowait)
{
	if (!mutex_trylock(&s->lock)) {
		if (nowait)
			return -EBUSY;
		mutex_lock(&s->lock);
	}
	mutex_unlock(&s->lock);
	return 0;
}

void result_is_kept(struct slot *s, bool oops)
{
	int locked = 1;

	if (oops)
		locked = spin_trylock(&s->fast);
	else
		spin_lock(&s->fast);
	if (locked)
		spin_unlock(&s->fast);
}

void spins(struct slot *s)
{
	while (!spin_trylock(&s->fast))
		udelay(1);
	spin_unlock(&s->fast);
}

int either_kind(struct slot *s, bool killable)
{
	int err = killable ? mutex_lock_killable(&s->lock) : mutex_lock_interruptible(&s->lock);

	if (err == -EINTR || err)
		return err;
	mutex_unlock(&s->lock);
	return 0;
}

int negative_means_failure(struct slot *s)
{
	int err;

	if ((err = mutex_lock_interruptible(&s->lock)) < 0)
		return err;
	mutex_unlock(&s->lock);
	return 0;
}

int zero_means_success(struct slot *s)
{
	if (down_trylock(&s->sem))
		return -EBUSY;
	up(&s->sem);
	return 0;
}

void last_user(struct slot *s)
{
	if (!atomic_dec_and_lock(&s->users, &s->fast))
		return;
	spin_unlock(&s->fast);
}

void last_reference(struct slot *s)
{
	if (refcount_dec_and_mutex_lock(&s->refs, &s->lock))
		mutex_unlock(&s->lock);
}
