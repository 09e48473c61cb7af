/* Halves of pairs whose other half does not take the lock. */
#include "kernel.h"

struct meters { struct mutex lock; int busy; };
void *first_meter(struct seq_file *file);
int flush_meters(void *item);

static void *meters_start(struct seq_file *file, loff_t *position)
{
	return first_meter(file);
}

static void meters_stop(struct seq_file *file, void *item)
{
	if (flush_meters(item))
		goto out;
	rtnl_lock();
	first_meter(file);
out:
	rtnl_unlock();	/* expect: unbalanced-unlock */
}

const struct seq_operations meters_ops = { .start = meters_start, .stop = meters_stop };

static void totals_stop(struct seq_file *file, void *item)
{
	struct meters *m = file->private;

	m->busy = 0;
	mutex_unlock(&m->lock);
}

/* It is not its own partner. */
static void *totals_start(struct seq_file *file, loff_t *position)
{
	struct meters *m = file->private;

	mutex_lock(&m->lock);
	m->busy = 1;
	if (flush_meters(m)) {
		totals_stop(file, NULL);
		mutex_unlock(&m->lock);	/* expect: unbalanced-unlock */
		return NULL;
	}
	return m;
}

const struct seq_operations totals_ops = { .start = totals_start, .stop = totals_stop };
