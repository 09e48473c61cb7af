/* The rival takes the lock that the callback holds across both exchanges. */
/* expect nothing */
#include "kernel.h"

enum leg { LEG_IDLE, LEG_BOUND, LEG_ASKING, LEG_FOUND, LEG_ROUTING, LEG_LISTENING };

struct radio { int channels; };
struct call {
	spinlock_t lock;
	struct mutex event_lock;
	enum leg leg;
	struct radio *radio;
	struct list_head node;
	void (*answer)(int status, void *context);
};

struct radio *radio_for(struct call *c);

static int call_advance(struct call *c, enum leg from, enum leg to)
{
	unsigned long flags;
	int same;

	spin_lock_irqsave(&c->lock, flags);
	if ((same = (c->leg == from)))
		c->leg = to;
	spin_unlock_irqrestore(&c->lock, flags);
	return same;
}

static void call_answered(int status, void *context)
{
	struct call *c = context;

	mutex_lock(&c->event_lock);
	if (!call_advance(c, LEG_ASKING, LEG_FOUND))
		goto out;
	if (!status)
		c->radio = radio_for(c);
	if (!c->radio)
		call_advance(c, LEG_FOUND, LEG_BOUND);
out:
	mutex_unlock(&c->event_lock);
}

static void directory_ask(struct call *c, void (*answer)(int status, void *context))
{
	c->answer = answer;
}

void directory_reply(struct call *c, int status)
{
	c->answer(status, c);
}

int call_find(struct call *c)
{
	if (!call_advance(c, LEG_BOUND, LEG_ASKING))
		return -EINVAL;
	directory_ask(c, call_answered);
	return 0;
}

static int call_enlist(struct call *c, struct list_head *group)
{
	if (!call_advance(c, LEG_FOUND, LEG_LISTENING))
		return -EINVAL;
	list_add_tail(&c->node, group);
	return c->radio->channels;
}

int call_join(struct call *c, struct list_head *group)
{
	guard(mutex)(&c->event_lock);
	return call_enlist(c, group);
}
