/* Leaks that only show once a macro, an #if arm or an asm jump is understood. */
#include "kernel.h"

#define OVEN_LOCK(o) mutex_lock(&(o)->lock)
#define OVEN_UNLOCK(o) mutex_unlock(&(o)->lock)
#define TRY(call) do { int failed_ = (call); if (failed_) return failed_; } while (0)

struct oven { struct mutex lock; int heat; };

int preheat(struct oven *o);

int returning_macro(struct oven *o)
{
	OVEN_LOCK(o);
	TRY(preheat(o));	/* expect: lock-leak */
	OVEN_UNLOCK(o);
	return 0;
}

int returning_macro_fixed(struct oven *o)
{
	TRY(preheat(o));
	OVEN_LOCK(o);
	OVEN_UNLOCK(o);
	return 0;
}

int other_arm(struct oven *o)
{
	mutex_lock(&o->lock);
#ifdef CONFIG_FAN
	o->heat--;
#else
	if (o->heat > 200)
		return -EIO;	/* expect: lock-leak */
#endif
	mutex_unlock(&o->lock);
	return 0;
}

int dead_arm(struct oven *o)
{
	mutex_lock(&o->lock);
#if 0
	if (o->heat > 200)
		return -EIO;
#endif
	mutex_unlock(&o->lock);
	return 0;
}

int asm_jump(struct oven *o)
{
	mutex_lock(&o->lock);
	asm goto("" : : : : fault);
	mutex_unlock(&o->lock);
	return 0;
fault:
	return -EIO;	/* expect: lock-leak */
}

int in_a_range(struct oven *o, int level)
{
	mutex_lock(&o->lock);
	switch (level) {
	case 1 ... 5:
		return -EINVAL;	/* expect: lock-leak */
	}
	mutex_unlock(&o->lock);
	return 0;
}
