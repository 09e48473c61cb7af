/* Each gauge has lockdep classes of its own, so the locks of two gauges make no cycle. */
#include "kernel.h"

struct lock_class_key { long word; };
void mutex_init_with_key(struct mutex *lock, struct lock_class_key *key);

struct gauge { struct mutex mode, life; struct lock_class_key mode_key, life_key; struct gauge *source; };

void gauge_prepare(struct gauge *g)
{
	mutex_init_with_key(&g->mode, &g->mode_key);
	mutex_init_with_key(&g->life, &g->life_key);
}

void gauge_update(struct gauge *g)
{
	mutex_lock(&g->life);
	mutex_lock(&g->mode);
	mutex_unlock(&g->mode);
	mutex_unlock(&g->life);
}

void gauge_read(struct gauge *g)
{
	mutex_lock(&g->mode);
	gauge_update(g->source);	/* expect-note: lock-order */
	mutex_unlock(&g->mode);
}
