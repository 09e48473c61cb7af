/* Macros that call their argument, that make a name, and that mean two things in one file. */
#include "kernel.h"

struct loom {
	spinlock_t lock;
	int picks;
};

static void loom_rest(struct loom *loom)
{
	msleep(1);
}

static void loom_count(struct loom *loom)
{
	loom->picks++;
}

#define APPLY(step, loom) step(loom)
#define LOOM(step, loom) loom_##step(loom)

void weave(struct loom *loom)
{
	spin_lock(&loom->lock);
	APPLY(loom_count, loom);
	APPLY(loom_rest, loom); /* expect: sleep-in-atomic */
	LOOM(count, loom);
	LOOM(rest, loom); /* expect: sleep-in-atomic */
	spin_unlock(&loom->lock);
}

#define STEP(loom) ((loom)->picks++)

void warp(struct loom *loom)
{
	spin_lock(&loom->lock);
	STEP(loom);
	spin_unlock(&loom->lock);
}

#undef STEP
#define STEP(loom) msleep(1)

void weft(struct loom *loom)
{
	spin_lock(&loom->lock);
	STEP(loom); /* expect: sleep-in-atomic */
	spin_unlock(&loom->lock);
}

#undef STEP
#define STEP(loom) loom_count(loom)

void hem(struct loom *loom)
{
	spin_lock(&loom->lock);
	STEP(loom);
	spin_unlock(&loom->lock);
}
