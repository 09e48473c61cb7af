/* An element that was found under a lock is used after it, with no reference. */
#include "kernel.h"

struct guest { struct list_head node; struct kref ref; int id; int room; };

static DEFINE_SPINLOCK(guests_lock);
static LIST_HEAD(guests);

void guest_release(struct kref *ref);

static struct guest *find(int id)
{
	struct guest *g;

	list_for_each_entry(g, &guests, node)
		if (g->id == id)
			return g;
	return NULL;
}

void evict(struct guest *g)
{
	spin_lock(&guests_lock);
	list_del(&g->node);
	spin_unlock(&guests_lock);
	kfree(g);
}

int room_of(int id)
{
	struct guest *g;

	spin_lock(&guests_lock);
	g = find(id);
	spin_unlock(&guests_lock);
	return g ? g->room : -ENODEV;	/* expect: use-after-unlock */
}

int room_of_fixed(int id)
{
	struct guest *g;
	int room;

	spin_lock(&guests_lock);
	g = find(id);
	if (g)
		kref_get(&g->ref);
	spin_unlock(&guests_lock);
	if (!g)
		return -ENODEV;
	room = g->room;
	kref_put(&g->ref, guest_release);
	return room;
}
