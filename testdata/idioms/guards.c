/* Scope-bound guards release on every way out, and no later. */
/* expect nothing */
#include "kernel.h"

struct safe { struct mutex lock; spinlock_t fast; int open; };

static void safe_enter(struct safe *s)
{
	spin_lock(&s->fast);
}

static void safe_leave(struct safe *s)
{
	spin_unlock(&s->fast);
}

DEFINE_GUARD(safe, struct safe *, safe_enter(_T), safe_leave(_T))

int returns(struct safe *s)
{
	guard(mutex)(&s->lock);
	if (s->open)
		return -EBUSY;
	return 0;
}

void loops(struct safe *s, int turns)
{
	while (turns--) {
		guard(spinlock_irqsave)(&s->fast);
		if (s->open)
			continue;
		if (turns == 3)
			break;
	}
	msleep(1);
}

void jumps(struct safe *s)
{
	scoped_guard(spinlock, &s->fast) {
		if (s->open > 1)
			break;
		if (s->open)
			goto out;
	}
out:
	msleep(1);
}

int may_fail(struct safe *s)
{
	scoped_cond_guard(mutex_intr, return -EINTR, &s->lock) {
		if (s->open)
			return -EBUSY;
	}
	scoped_guard(mutex_try, &s->lock)
		return 1;
	guard(mutex)(&s->lock);
	return 0;
}

void the_drivers_own(struct safe *s)
{
	scoped_guard(safe, s) {
		spin_unlock(&s->fast);
		msleep(1);
		spin_lock(&s->fast);
	}
	msleep(1);
}

int without_a_lock(struct safe *s)
{
	scoped_guard(rcu)
		if (s->open)
			return 1;
	msleep(1);
	return 0;
}

/* A guard that may fail can say which result means success. */
#define DEFINE_GUARD_COND(kind, suffix, enter, success) extern int kind##suffix##_is_defined
DEFINE_GUARD(vault, struct safe *, mutex_lock(&_T->lock), mutex_unlock(&_T->lock))
DEFINE_GUARD_COND(vault, _patient, mutex_lock_interruptible(&_T->lock), _RET == 0);

int waits_for_the_vault(struct safe *s)
{
	scoped_cond_guard(vault_patient, return -EBUSY, s)
		s->open = 1;
	return 0;
}
