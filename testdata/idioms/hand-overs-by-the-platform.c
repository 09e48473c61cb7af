/* Locks that change hands where no caller can be read. */
/* expect nothing */
#include "kernel.h"

int kref_put_mutex(struct kref *kref, void (*release)(struct kref *kref), struct mutex *lock);

struct locker { struct kref users; struct list_head link; };
static struct mutex lockers_mutex;

static void locker_gone(struct kref *users)
{
	struct locker *l = container_of(users, struct locker, users);

	list_del(&l->link);
	mutex_unlock(&lockers_mutex);
	kfree(l);
}

void locker_leave(struct locker *l)
{
	kref_put_mutex(&l->users, locker_gone, &lockers_mutex);
}

/* The framework calls `settle` after each `agrees` that said yes. */
struct ledger { struct mutex lock; int edition; };
struct ledger_ops {
	int (*agrees)(struct ledger *l, int edition);
	void (*settle)(struct ledger *l);
};

static int ledger_agrees(struct ledger *l, int edition)
{
	mutex_lock(&l->lock);
	if (l->edition == edition)
		return 1;
	mutex_unlock(&l->lock);
	return 0;
}

static void publish_edition(struct ledger *l)
{
	l->edition++;
	mutex_unlock(&l->lock);
}

const struct ledger_ops ledger_ops = { .agrees = ledger_agrees, .settle = publish_edition };

/* An owner's operation releases the lock that it is called with. */
struct booth { struct mutex lock; const struct owner_ops *owner; };
struct owner_ops { void (*evict)(struct booth *b); };

static void evict_tenant(struct booth *b) __releases(&b->lock)
{
	mutex_unlock(&b->lock);
}

const struct owner_ops tenant_ops = { .evict = evict_tenant };

void clear_booth(struct booth *b)
{
	mutex_lock(&b->lock);
	if (b->owner)
		b->owner->evict(b);
	else
		mutex_unlock(&b->lock);
}
