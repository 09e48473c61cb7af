/* Memory, or the equality of two pointers, tells whether the lock is held. */
#include "kernel.h"

#define hlist_for_each_entry(pos, head, member) for (pos = 0; pos; pos = 0)

struct easel { struct mutex lock; char *spare; struct list_head link; int wet; };
char *new_canvas(void);
void paint(char *canvas);

void sketch(struct easel *e)
{
	char *canvas = e->spare;

	if (canvas)
		mutex_lock(&e->lock);
	else
		canvas = new_canvas();
	paint(canvas);
	if (canvas == e->spare)
		mutex_unlock(&e->lock);
}

void move_on(struct easel *from, struct easel *to)
{
	mutex_lock(&from->lock);
	if (to != from) {
		mutex_unlock(&from->lock);
		mutex_lock(&to->lock);
	}
	to->wet = 1;
	mutex_unlock(&to->lock);
}

void wet_the_first_dry_one(struct list_head *studio)
{
	struct easel *e;

	hlist_for_each_entry(e, studio, link) {
		mutex_lock(&e->lock);
		if (!e->wet)
			break;
		mutex_unlock(&e->lock);
	}
	if (!e)
		return;
	e->wet = 1;
	mutex_unlock(&e->lock);
}

/* Here every path to the test holds the lock, so the test cannot be about that. */
struct palette { struct mutex lock; int dry; };

void mix(struct palette *p)
{
	mutex_lock(&p->lock);
	if (!p->dry)
		mutex_unlock(&p->lock);
}	/* expect: lock-leak */

/* The helper locks only if there is a frame, and its caller knows that there is one. */
struct frame { struct mutex *lock; };
struct gallery { struct mutex lock; struct frame *shown; };

static struct frame *lock_shown(struct gallery *g)
{
	if (g->shown)
		mutex_lock(g->shown->lock);
	return g->shown;
}

static void unlock_frame(struct frame *f) { mutex_unlock(f->lock); }

void dust(struct gallery *g)
{
	mutex_lock(&g->lock);
	unlock_frame(lock_shown(g));
	mutex_unlock(&g->lock);
}

#define for_each_frame(f, first) for (f = first; f; f = 0)

void admire(struct gallery *g)
{
	struct frame *f;

	for_each_frame(f, lock_shown(g))
		paint(0);
	unlock_frame(g->shown);
}
