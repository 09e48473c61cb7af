/* A put under the lock that its release function takes: a deadlock, unless another reference is surely left. */
#include "kernel.h"

static DEFINE_MUTEX(boats_lock);
struct boat { struct kref users; struct list_head node; int moored; };
void boat_hail(struct boat *b);

static void boat_release(struct kref *users)
{
	struct boat *b = container_of(users, struct boat, users);

	mutex_lock(&boats_lock);
	list_del(&b->node);
	mutex_unlock(&boats_lock);
}

static void boat_get(struct boat *b) { kref_get(&b->users); }
static void boat_put(struct boat *b) { kref_put(&b->users, boat_release); }

void boat_scrap(struct boat *b)
{
	mutex_lock(&boats_lock);
	boat_put(b);	/* expect: double-lock */
	mutex_unlock(&boats_lock);
}

void boat_greet(struct boat *b)
{
	mutex_lock(&boats_lock);
	boat_get(b);
	boat_hail(b);
	boat_put(b);
	mutex_unlock(&boats_lock);
}

/* It locks only for a boat that is still listed, and its caller sees to it that none is. */
static void boat_unlist(struct boat *b)
{
	if (!list_empty(&b->node)) {
		mutex_lock(&boats_lock);
		list_del(&b->node);
		mutex_unlock(&boats_lock);
	}
}

void boat_abandon(struct boat *b)
{
	mutex_lock(&boats_lock);
	list_del(&b->node);
	boat_unlist(b);	/* expect-note: double-lock */
	mutex_unlock(&boats_lock);
}
