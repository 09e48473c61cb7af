/* The key is written only by the caller that has passed the gate. */
/* expect nothing */
#include "kernel.h"

enum leg { LEG_IDLE, LEG_BOUND, LEG_ASKING, LEG_FOUND, LEG_ROUTING, LEG_LISTENING };

struct address { char bytes[16]; };
struct path { struct address own, peer; };
struct call {
	spinlock_t lock;
	enum leg leg;
	struct path path;
};

int call_bind(struct call *c);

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

static inline struct address *call_peer(struct call *c)
{
	return (struct address *)&c->path.peer;
}

int call_prepare(struct call *c, const struct address *peer)
{
	int err;

	if (!call_advance(c, LEG_BOUND, LEG_ASKING)) {
		err = call_bind(c);
		if (err)
			goto fail;
		if (WARN_ON(!call_advance(c, LEG_BOUND, LEG_ASKING))) {
			err = -EINVAL;
			goto fail;
		}
	}
	memcpy(call_peer(c), peer, sizeof(*peer));
	return 0;

fail:
	return err;
}
