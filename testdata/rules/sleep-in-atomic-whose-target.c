/* A framework reaches every target of its slot. A client reaches its own object's, and nothing says which that is. */
#include "kernel.h"

struct pen;
struct pen_ops { void (*draw)(struct pen *p); };
struct pen { spinlock_t lock; const struct pen_ops *ops; };
struct chart { spinlock_t lock; struct pen *pen; };

static void felt_draw(struct pen *p) {}
static void quill_draw(struct pen *p) { msleep(1); }
const struct pen_ops felt = { .draw = felt_draw }, quill = { .draw = quill_draw };

void pen_draw_alone(struct pen *p)
{
	spin_lock(&p->lock);
	p->ops->draw(p);	/* expect: sleep-in-atomic */
	spin_unlock(&p->lock);
}

void pen_draw(struct pen *p)
{
	p->ops->draw(p);
}

void plot(struct chart *c)
{
	spin_lock(&c->lock);
	pen_draw(c->pen);	/* expect-note: sleep-in-atomic */
	spin_unlock(&c->lock);
}
