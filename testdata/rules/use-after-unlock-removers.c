/* Who removes an element, and when. */
#include "kernel.h"

int strcmp(const char *one, const char *other);
struct dial { struct list_head link; char name[8]; int level; };
struct panel { struct mutex lock; struct list_head dials; struct work_struct refresh; int shown; };
static LIST_HEAD(all_dials);
static DEFINE_MUTEX(all_lock);

/* To compare a name takes no reference. */
int level_of(const char *name)
{
	struct dial *d;

	mutex_lock(&all_lock);
	list_for_each_entry(d, &all_dials, link) {
		if (!strcmp(d->name, name)) {
			mutex_unlock(&all_lock);
			return d->level;	/* expect: use-after-unlock */
		}
	}
	mutex_unlock(&all_lock);
	return -ENODEV;
}

/* But it is a use. */
int first_is(const char *name)
{
	struct dial *d;

	mutex_lock(&all_lock);
	d = list_first_entry(&all_dials, struct dial, link);
	mutex_unlock(&all_lock);
	return !strcmp(d->name, name);	/* expect: use-after-unlock */
}

void drop_dial(struct dial *d)
{
	mutex_lock(&all_lock);
	list_del(&d->link);
	mutex_unlock(&all_lock);
	kfree(d);
}

struct needle { struct list_head link; int angle; };

static void refresh(struct work_struct *work)
{
	struct panel *p = container_of(work, struct panel, refresh);
	struct needle *n;

	mutex_lock(&p->lock);
	n = list_first_entry(&p->dials, struct needle, link);
	mutex_unlock(&p->lock);
	p->shown = n->angle;	/* expect: use-after-unlock */
}

void start_panel(struct panel *p)
{
	INIT_WORK(&p->refresh, refresh);
}

/* It waits for the work only when the element is gone. */
void stop_panel(struct panel *p, struct needle *n)
{
	mutex_lock(&p->lock);
	list_del(&n->link);
	mutex_unlock(&p->lock);
	kfree(n);
	cancel_work_sync(&p->refresh);
}
