/* A walk may not outlive its lock, unless it starts again. */
#include "kernel.h"

#define list_for_each_entry_safe(pos, next, head, member) for (pos = next = 0; pos; pos = next)
#define xa_for_each(xa, index, entry) for (index = 0, entry = 0; entry; index++)

struct ticket { struct list_head link; int due; };
struct desk { spinlock_t lock; struct list_head tickets; struct xarray by_number; };
void announce(int due);
int ticket_matches(const int *due, int wanted);

void expire(struct desk *d)
{
	struct ticket *t, *next;

	spin_lock(&d->lock);
	list_for_each_entry_safe(t, next, &d->tickets, link) {	/* expect: use-after-unlock */
		list_del(&t->link);
		spin_unlock(&d->lock);
		announce(t->due);
		spin_lock(&d->lock);
	}
	spin_unlock(&d->lock);
}

void age_every_desk(struct desk *desks, int count)
{
	struct ticket *t, *next;
	int i;

	for (i = 0; i < count; i++) {
		spin_lock(&desks[i].lock);
		list_for_each_entry_safe(t, next, &desks[i].tickets, link)
			announce(t->due);
		spin_unlock(&desks[i].lock);
	}
}

void announce_by_number(struct desk *d)
{
	struct ticket *t;
	unsigned long number;

	rcu_read_lock();
	xa_for_each(&d->by_number, number, t) {
		int due = t->due;

		rcu_read_unlock();
		announce(due);
		rcu_read_lock();
	}
	rcu_read_unlock();
}

void withdraw(struct desk *d, struct ticket *t)
{
	spin_lock(&d->lock);
	list_del(&t->link);
	spin_unlock(&d->lock);
	kfree(t);
}

/* To compare an element takes no reference on it. */
int postpone(struct desk *d, int wanted)
{
	struct ticket *t;

	spin_lock(&d->lock);
	list_for_each_entry(t, &d->tickets, link) {
		if (ticket_matches(&t->due, wanted)) {
			spin_unlock(&d->lock);
			return ++t->due;	/* expect: use-after-unlock */
		}
	}
	spin_unlock(&d->lock);
	return 0;
}
