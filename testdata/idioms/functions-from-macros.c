/* Macros that define functions, write their headers, and register them. */
#include "kernel.h"

struct fan { struct mutex lock; spinlock_t fast; int low, high, gone; };
struct fan_ops { void (*settle)(struct fan *f); };

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#define PREFIX fan_

#define GETTER(field) \
int JOIN(PREFIX, field)(struct fan *f) \
{ \
	int value; \
	mutex_lock(&f->lock); \
	value = f->field; \
	mutex_unlock(&f->lock); \
	return value; \
}
#define SETTER(field) \
int set_##field(struct fan *f, int value) \
{ \
	mutex_lock(&f->lock); \
	if (f->gone) \
		return -EBUSY; \
	f->field = value; \
	mutex_unlock(&f->lock); \
	return 0; \
}
#define accessors(field) GETTER(field) SETTER(field)

GETTER(low)
accessors(high)	/* expect: lock-leak */

int twice(struct fan *f)
{
	int value;

	mutex_lock(&f->lock);
	value = fan_low(f);	/* expect: double-lock */
	mutex_unlock(&f->lock);
	return value;
}

/* A list that is applied to a macro, which is defined anew for each use. */
#define EACH_SPEED(apply) apply(slow, 9) apply(quick, 1)
#define STEP(name, time) name##_time = time,
enum { EACH_SPEED(STEP) };
#undef STEP
#define STEP(name, time) static void settle_##name(struct fan *f) { msleep(time); }
EACH_SPEED(STEP)
const struct fan_ops slow_ops = { .settle = settle_slow };

void settle(struct fan *f, const struct fan_ops *ops)
{
	spin_lock(&f->fast);
	settle_quick(f);	/* expect: sleep-in-atomic */
	ops->settle(f);	/* expect: sleep-in-atomic */
	spin_unlock(&f->fast);
}

#define DEFINE_TIMER(name, function) void (*name)(struct timer_list *) = function
#define TICKER(name) static void name##_tick(struct timer_list *timer) { msleep(1); }
TICKER(spin)	/* expect: sleep-in-atomic */
static DEFINE_TIMER(spin_timer, spin_tick);

#define WITH(name, body) void name(struct fan *f) body
WITH(relock, { mutex_lock(&f->lock); mutex_lock(&f->lock); mutex_unlock(&f->lock); })	/* expect: double-lock */

#define HOT(declarator) static inline declarator
#define named(name) JOIN(PREFIX, name)

HOT(void enter(struct fan *f))
{
	spin_lock(&f->fast);
}

static void named(leave)(struct fan *f)
{
	spin_unlock(&f->fast);
}

void pause(struct fan *f)
{
	enter(f);
	msleep(1);	/* expect: sleep-in-atomic */
	fan_leave(f);
	msleep(1);
}

#if 0
SETTER(low)
#endif
