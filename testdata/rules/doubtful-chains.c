/* Chains of calls that look like deadlocks, and the evidence that they cannot be. */
#include "kernel.h"

struct loom { struct mutex lock; int threaded; int shared; int rows; };
void shuttle(struct loom *l);

static void rethread(struct loom *l)
{
	if (!l->threaded) {
		mutex_lock(&l->lock);
		l->rows = 0;
		mutex_unlock(&l->lock);
	}
}

void weave(struct loom *l)
{
	mutex_lock(&l->lock);
	rethread(l);	/* expect: double-lock */
	mutex_unlock(&l->lock);
}

/* Here the caller has made the callee's test already, with the other answer. */
void weave_if_ready(struct loom *l)
{
	mutex_lock(&l->lock);
	if (l->threaded)
		rethread(l);
	mutex_unlock(&l->lock);
}

/* The same work is done with and without the lock, so some callers are meant to hold it. */
static void beat(struct loom *l)
{
	if (l->shared)
		mutex_lock(&l->lock);
	shuttle(l);
	if (l->shared)
		mutex_unlock(&l->lock);
}

void finish_row(struct loom *l)
{
	mutex_lock(&l->lock);
	beat(l);
	mutex_unlock(&l->lock);
}

/* One struct in two places is two classes to lockdep. */
struct bobbin { struct mutex lock; };
struct frame { struct mutex lock; struct bobbin warp; struct bobbin weft; };

void wind_warp(struct frame *f)
{
	mutex_lock(&f->warp.lock);
	mutex_lock(&f->lock);
	mutex_unlock(&f->lock);
	mutex_unlock(&f->warp.lock);
}

void wind_weft(struct frame *f)
{
	mutex_lock(&f->lock);
	mutex_lock(&f->weft.lock);
	mutex_unlock(&f->weft.lock);
	mutex_unlock(&f->lock);
}
