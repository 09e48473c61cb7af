/* A dispatcher that sets a lock up for one message is no set-up code for the others. */
#include "kernel.h"

enum { HELLO, KNOCK };
struct hub { spinlock_t lock, ring_lock; struct list_head peers; struct work_struct work; int message; };
struct peer { struct list_head link; };

#define JOINER(name) \
void name(struct hub *h, struct peer *p) \
{ \
	spin_lock(&h->lock); \
	list_add_tail(&p->link, &h->peers); \
	spin_unlock(&h->lock); \
}
JOINER(join_near)
JOINER(join_far)
JOINER(join_late)

struct peer *newcomer(void);

static void open_ring(struct hub *h)
{
	spin_lock_init(&h->ring_lock);
}

static void admit(struct hub *h)
{
	list_add_tail(&newcomer()->link, &h->peers);	/* expect: missing-lock */
}

static void dispatch(struct hub *h)
{
	if (h->message == HELLO)
		open_ring(h);
	else if (h->message == KNOCK)
		admit(h);
}

static void receive(struct work_struct *work)
{
	dispatch(container_of(work, struct hub, work));
}

void start_hub(struct hub *h)
{
	INIT_WORK(&h->work, receive);
}
