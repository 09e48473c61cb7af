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

/* Only the tables that have the operation which is tested are called. */
struct fan_ops { void (*govern)(void); int (*speed)(void); };
struct fan { spinlock_t lock; const struct fan_ops *ops; };

static void smart_govern(void) {}
static int smart_speed(void) { return 1; }
static int plain_speed(void) { msleep(1); return 2; }
const struct fan_ops smart = { .govern = smart_govern, .speed = smart_speed }, plain = { .speed = plain_speed };

void fan_poll(struct fan *f)
{
	spin_lock(&f->lock);
	if (f->ops->govern)
		f->ops->speed();
	else
		f->ops->speed();	/* expect: sleep-in-atomic */
	spin_unlock(&f->lock);
}
