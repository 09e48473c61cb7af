/* Who can remove an element while a walk has let go of its lock. */
#include "kernel.h"

#define list_for_each_entry_safe(pos, next, head, member) for (pos = next = 0; pos; pos = next)

struct berth { struct list_head link; int users; };
struct boat { struct berth berth; int flag; };
void hail(int flag);

static DEFINE_SPINLOCK(port_lock);
static LIST_HEAD(berths);

/* The remover names another struct than the walker, but they share a global lock. */
void hail_all(void)
{
	struct berth *b;

	spin_lock(&port_lock);
	list_for_each_entry(b, &berths, link) {	/* expect: use-after-unlock */
		int flag = ((struct boat *)b)->flag;

		spin_unlock(&port_lock);
		hail(flag);
		spin_lock(&port_lock);
	}
	spin_unlock(&port_lock);
}

/* The element in hand is pinned, and the next one is fetched anew. */
void visit_all(void)
{
	struct berth *b, *next;

	spin_lock(&port_lock);
	list_for_each_entry_safe(b, next, &berths, link) {
		b->users++;
		spin_unlock(&port_lock);
		hail(0);
		spin_lock(&port_lock);
		next = list_first_entry(&b->link, struct berth, link);
		b->users--;
	}
	spin_unlock(&port_lock);
}

void leave(struct list_head *link)
{
	spin_lock(&port_lock);
	list_del(link);
	spin_unlock(&port_lock);
}
