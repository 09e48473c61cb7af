/* Loops over arrays and lists of locks. */
/* expect nothing */
#include "kernel.h"

#define BUCKETS 8

struct bucket { spinlock_t lock; struct mutex big; struct list_head node; int count; };
struct table { struct bucket buckets[BUCKETS]; spinlock_t stripes[BUCKETS]; struct list_head extra; };

void one_at_a_time(struct table *t)
{
	for (int i = 0; i < BUCKETS; i++) {
		spin_lock(&t->buckets[i].lock);
		spin_unlock(&t->buckets[i].lock);
	}
}

void all_at_once(struct table *t)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(t->stripes); i++)
		spin_lock_nested(&t->stripes[i], i);
	while (i--)
		spin_unlock(t->stripes + i);
}

static void freeze(struct table *t)
{
	struct bucket *b;

	list_for_each_entry(b, &t->extra, node)
		mutex_lock(&b->big);
}

static void thaw(struct table *t)
{
	struct bucket *b;

	list_for_each_entry(b, &t->extra, node)
		mutex_unlock(&b->big);
}

void through_helpers(struct table *t)
{
	freeze(t);
	thaw(t);
}

int unwinds(struct table *t, int count)
{
	int i, err = 0;

	for (i = 0; i < count; i++) {
		err = mutex_lock_interruptible(&t->buckets[i].big);
		if (err)
			break;
	}
	while (--i >= 0)
		mutex_unlock(&t->buckets[i].big);
	return err;
}

void two_elements(struct table *t)
{
	spin_lock(&t->stripes[0]);
	spin_lock_nested(&t->stripes[1], SINGLE_DEPTH_NESTING);
	spin_unlock(&t->stripes[0]);
	spin_unlock(&t->stripes[1]);
}
