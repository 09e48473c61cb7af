/* What a small callee answers, by its result or through a pointer, decides what its caller does next. */
/* expect nothing */
#include "kernel.h"

#define wait_event(queue, condition) do { } while (!(condition))
#define wait_event_timeout(queue, condition, time) ((condition) ? 1 : 0)

struct sluice { spinlock_t lock; struct mutex gate; int queue, busy, level; };
void drain(struct sluice *s);

static void hurry(int *may_wait)
{
	*may_wait = 0;
}

void flush(struct sluice *s)
{
	int may_wait = 1;

	spin_lock(&s->lock);
	hurry(&may_wait);
	if (may_wait)
		msleep(1);
	spin_unlock(&s->lock);
}

static bool needs_the_gate(int order)
{
	switch (order) {
	case 1:
		return true;
	}
	return false;
}

int obey(struct sluice *s, int order)
{
	bool gated = needs_the_gate(order);

	if (gated)
		mutex_lock(&s->gate);
	if (order == 2)
		return -EINVAL;
	drain(s);
	if (gated)
		mutex_unlock(&s->gate);
	return 0;
}

static bool lock_if_idle(struct sluice *s)
{
	spin_lock(&s->lock);
	if (!s->busy)
		return true;
	spin_unlock(&s->lock);
	return false;
}

void fill(struct sluice *s)
{
	wait_event(s->queue, lock_if_idle(s));
	s->level++;
	spin_unlock(&s->lock);
}

int fill_soon(struct sluice *s)
{
	bool idle;

	wait_event_timeout(s->queue, (idle = lock_if_idle(s)), 10);
	if (!idle)
		return -EBUSY;
	s->level++;
	spin_unlock(&s->lock);
	return 0;
}
