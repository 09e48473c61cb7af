/* What a helper does to a lock on a whim of its own must not blind the checks of its distant callers. */
#include "kernel.h"

struct mill { struct mutex lock; int sacks; };
int coin(void);

static void maybe_let_go(struct mill *m) __releases(&m->lock)
{
	int heads = coin();

	if (heads)
		mutex_unlock(&m->lock);
}

static void grind(struct mill *m)
{
	mutex_lock(&m->lock);
	maybe_let_go(m);
}

static void shift(struct mill *m) { grind(m); }
static void day(struct mill *m) { shift(m); }
static void week(struct mill *m) { day(m); }
static void season(struct mill *m) { week(m); }

int count_sacks(struct mill *m, struct mill *neighbour)
{
	season(neighbour);
	mutex_lock(&m->lock);
	if (m->sacks < 0)
		return -1;	/* expect: lock-leak */
	mutex_unlock(&m->lock);
	return 0;
}
