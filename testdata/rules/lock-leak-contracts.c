/* A slot's targets share its contract. A path that breaks it is that function's own fault. */
#include "kernel.h"

struct loom;
struct loom_ops { int (*pause)(struct loom *l); void (*go_on)(struct loom *l); };
struct loom { struct mutex lock; const struct loom_ops *ops; int thread, tension; };
void loom_stop_motor(struct loom *l);
void loom_start_motor(struct loom *l);

static int wool_pause(struct loom *l)
{
	mutex_lock(&l->lock);
	loom_stop_motor(l);
	return 0;
}

static void wool_go_on(struct loom *l)
{
	loom_start_motor(l);
	mutex_unlock(&l->lock);
}

const struct loom_ops wool = { .pause = wool_pause, .go_on = wool_go_on };

void rethread(struct loom *l)
{
	if (l->ops->pause(l))
		return;
	l->thread++;
	l->ops->go_on(l);
}

/* The walk holds the lock for its callback, which lets go when it ends the walk. */
static int each_shuttle(struct loom *l, int (*visit)(struct loom *l))
{
	mutex_lock(&l->lock);
	if (visit(l))
		return 1;
	mutex_unlock(&l->lock);
	return 0;
}

static int slacken(struct loom *l)
{
	if (!l->tension)
		return 0;
	mutex_unlock(&l->lock);
	loom_stop_motor(l);
	return 1;
}

int slacken_all(struct loom *l)
{
	return each_shuttle(l, slacken);
}

/* The next two would be a pair by their names, but nothing calls them as one. */
void loom_lock_for_oiling(struct loom *l)
{
	mutex_lock(&l->lock);
	loom_stop_motor(l);
	if (l->tension)
		return;	/* expect: lock-leak */
	l->thread = 0;
	mutex_unlock(&l->lock);
}

int loom_unlock_for_oiling(struct loom *l)
{
	if (l->tension)
		goto out;
	mutex_lock(&l->lock);
	l->thread = 1;
out:
	mutex_unlock(&l->lock);	/* expect: unbalanced-unlock */
	return 0;
}


/* In one configuration it does nothing but lock. The other shows that this is not its job. */
int loom_count(struct loom *l)
{
	mutex_lock(&l->lock);
#ifdef CONFIG_SMALL_LOOM
	return 1;	/* expect: lock-leak */
#endif
	l->thread++;
	mutex_unlock(&l->lock);
	return 0;
}
