/* Only the core calls these two, and one undoes the other. */
/* expect nothing */
#include "kernel.h"

static DEFINE_MUTEX(entries_lock);
static LIST_HEAD(entries);

static void *entries_start(struct seq_file *file, loff_t *position)
{
	mutex_lock(&entries_lock);
	rcu_read_lock();
	if (*position)
		return NULL;
	return entries.next;
}

static void entries_stop(struct seq_file *file, void *item)
{
	rcu_read_unlock();
	mutex_unlock(&entries_lock);
}

const struct seq_operations entries_ops = { .start = entries_start, .stop = entries_stop };
