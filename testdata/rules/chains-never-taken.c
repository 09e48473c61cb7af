/* Chains that the callers' arguments, a flag or a helper rule out, beside ones that they do not. */
#include "kernel.h"

struct oven { spinlock_t fast; struct mutex lock; };
extern int preemption, masked;
#define preempt_count() (preemption)
#define irqs_disabled() (masked)

static void preheat(bool wait)
{
	if (wait)
		msleep(1);
}

static void bake(struct oven *o, bool wait)
{
	spin_lock(&o->fast);
	preheat(wait);	/* expect-note: sleep-in-atomic */
	spin_unlock(&o->fast);
}

static void roast(struct oven *o, bool wait)
{
	spin_lock(&o->fast);
	if (wait)
		msleep(2);	/* expect: sleep-in-atomic */
	spin_unlock(&o->fast);
}

void cook(struct oven *o)
{
	bake(o, false);
	roast(o, false);
	roast(o, true);
}

static bool at_leisure(void)
{
	return preempt_count() == 0 && !irqs_disabled();
}

static void cool(void)
{
	if (at_leisure())
		msleep(3);
}

void vent(struct oven *o)
{
	spin_lock(&o->fast);
	cool();	/* expect-note: sleep-in-atomic */
	spin_unlock(&o->fast);
}

static DEFINE_MUTEX(recipes);
static bool has_default;

static void add_recipe(void)
{
	mutex_lock(&recipes);
	mutex_unlock(&recipes);
}

void default_recipe(void)
{
	if (!has_default) {
		has_default = true;
		add_recipe();
	}
}

void open_kitchen(void)
{
	mutex_lock(&recipes);
	default_recipe();	/* expect-note: double-lock */
	mutex_unlock(&recipes);
}
