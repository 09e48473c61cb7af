/* A macro that defines a function, right after the end of a conditional and another macro's definition. */
#include "kernel.h"

struct vent { struct mutex lock; int angle, stuck; };

#define READER(field) \
int read_##field(struct vent *v) \
{ \
	return v->field; \
}

#ifdef CONFIG_VENT_DEBUG
static void trace_vent(struct vent *v) { v->stuck++; }
#else
static void trace_vent(struct vent *v) { }
#endif

#define HOLD(v) mutex_lock(&(v)->lock)

READER(angle)

int turn_vent(struct vent *v, int angle)
{
	HOLD(v);
	trace_vent(v);
	if (v->stuck)
		return -EBUSY;	/* expect: lock-leak */
	v->angle = angle;
	mutex_unlock(&v->lock);
	return 0;
}
