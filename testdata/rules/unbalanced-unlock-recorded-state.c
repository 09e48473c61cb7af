/* A state that is set under a lock which is kept tells later code that the lock is held. */
#include "kernel.h"

enum { STAYING, LEAVING, GONE };
struct guest { struct mutex lock; int state, bags; };
void pack(struct guest *g);

static void begin_leaving(struct guest *g)
{
	mutex_lock(&g->lock);
	g->state = LEAVING;
}

void leave(struct guest *g)
{
	begin_leaving(g);
	pack(g);
	g->state = GONE;
	mutex_unlock(&g->lock);
}

void abandon(struct guest *g)
{
	if (g->state == LEAVING)
		mutex_unlock(&g->lock);
	pack(g);
}

void drop_bags(struct guest *g)
{
	if (g->bags)
		mutex_unlock(&g->lock);	/* expect: unbalanced-unlock */
	pack(g);
}

/* It has work to do under the lock, so the state only says whether there is any. */
void send_home(struct guest *g)
{
	if (g->state == STAYING) {
		pack(g);
		mutex_unlock(&g->lock);	/* expect: unbalanced-unlock */
	}
}
