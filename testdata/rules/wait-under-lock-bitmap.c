/* A bit that the caller sets decides the callee's test, also where a macro declares the bitmap. */
#include "kernel.h"

enum { STALLED };
struct mill { struct mutex lock; struct work_struct grind; DECLARE_BITMAP(marks, 8); };

static void grind(struct work_struct *work)
{
	struct mill *m = container_of(work, struct mill, grind);

	mutex_lock(&m->lock);
	mutex_unlock(&m->lock);
}

void build_mill(struct mill *m)
{
	mutex_init(&m->lock);
	INIT_WORK(&m->grind, grind);
}

void halt(struct mill *m)
{
	if (!test_bit(STALLED, m->marks))
		cancel_work_sync(&m->grind);
}

void stall(struct mill *m)
{
	set_bit(STALLED, m->marks);
	mutex_lock(&m->lock);
	halt(m);
	mutex_unlock(&m->lock);
}

void close_mill(struct mill *m)
{
	mutex_lock(&m->lock);
	halt(m);	/* expect: wait-under-lock */
	mutex_unlock(&m->lock);
}
