/* The removal names only the element's link. An insertion tells which list that goes on. */
#include "kernel.h"

void list_del_rcu(struct list_head *item);

struct seat;
struct pass { struct list_head link; struct seat *seat; int number, zone; };
struct gate { struct mutex lock; struct list_head passes; };
int seat_hold(struct seat *seat);
void seat_free(struct seat *seat);

void admit(struct gate *g, struct pass *p)
{
	guard(mutex)(&g->lock);
	list_add_tail(&p->link, &g->passes);
}

void revoke(struct gate *g, struct pass *p)
{
	guard(mutex)(&g->lock);
	list_del_rcu(&p->link);
}

int zone_of(struct gate *g, int number)
{
	struct pass *p;

	rcu_read_lock();
	list_for_each_entry_rcu(p, &g->passes, link) {
		if (p->number == number) {
			rcu_read_unlock();
			return p->zone; /* expect: use-after-unlock */
		}
	}
	rcu_read_unlock();
	return -1;
}

/* One caller's lock is no help to the others. */
int zone_under_the_lock(struct gate *g, int number)
{
	guard(mutex)(&g->lock);
	return zone_of(g, number);
}

int zone_at_once(struct gate *g, int number)
{
	return zone_of(g, number);
}

void visit_a_seat(struct gate *g)
{
	struct pass *p;

	rcu_read_lock();
	list_for_each_entry_rcu(p, &g->passes, link) {
		if (seat_hold(p->seat)) {
			rcu_read_unlock();
			seat_free(p->seat);
			return;
		}
	}
	rcu_read_unlock();
}
