/* One lock under several spellings. */
/* expect nothing */
#include "kernel.h"

struct base { int id; };
struct unit { struct mutex lock; struct base base; struct unit *twin; };
struct rack { struct unit first; struct unit *active; };

#define to_unit(b) container_of(b, struct unit, base)

static struct mutex *lock_of(struct unit *u)
{
	return &u->lock;
}

void local_pointer(struct rack *r)
{
	struct unit *u = r->active;

	mutex_lock(&r->active->lock);
	mutex_unlock(&u->lock);
}

void embedded(struct rack *r)
{
	struct unit *u = &r->first;

	mutex_lock(&(*u).lock);
	mutex_unlock(&r->first.lock);
}

void there_and_back(struct unit *u)
{
	struct base *b = &u->base;

	mutex_lock(&u->lock);
	mutex_unlock(&to_unit(b)->lock);
}

void accessor_and_cast(void *data)
{
	mutex_lock(lock_of(data));
	mutex_unlock(&((struct unit *)data)->lock);
}

void chosen(struct unit *u, bool other)
{
	struct mutex *lock = other ? &u->twin->lock : &u->lock;

	mutex_lock(lock);
	mutex_unlock(lock);
}

void pointer_changes_meanwhile(struct rack *r, struct unit *next)
{
	struct unit *old = r->active;

	mutex_lock(&old->lock);
	r->active = next;
	mutex_lock_nested(&r->active->lock, SINGLE_DEPTH_NESTING);
	mutex_unlock(&next->lock);
	mutex_unlock(&old->lock);
}
