/* Registered callbacks under a lock: a note for the slot, and an error for each handler that offends. */
#include "kernel.h"

struct bell;
struct bell_ops { void (*swing)(struct bell *b); };

struct bell {
	struct mutex lock;
	spinlock_t fast;
	const struct bell_ops *ops;
	void (*rung)(struct bell *b);
	void (*tapped)(struct bell *b);
	void (*muted)(struct bell *b);
	int volume;
};

void bell_watch(struct bell *b, void (*rung)(struct bell *), void (*tapped)(struct bell *), void (*muted)(struct bell *))
{
	b->rung = rung;
	b->tapped = tapped;
	b->muted = muted;
}

void bell_soften(struct bell *b)
{
	mutex_lock(&b->lock);
	b->volume--;
	mutex_unlock(&b->lock);
}
EXPORT_SYMBOL(bell_soften);

void ring(struct bell *b)
{
	mutex_lock(&b->lock);
	b->rung(b);	/* expect: handler-under-lock */ /* expect-note: handler-under-lock */
	mutex_unlock(&b->lock);
}

void tap(struct bell *b)
{
	spin_lock(&b->fast);
	b->tapped(b);	/* expect: handler-under-lock */ /* expect-note: handler-under-lock */
	spin_unlock(&b->fast);
}

void mute(struct bell *b)
{
	mutex_lock(&b->lock);
	b->volume = 0;
	mutex_unlock(&b->lock);
	b->muted(b);
}

static void relocks(struct bell *b)
{
	bell_soften(b);
}

static void sleeps(struct bell *b)
{
	msleep(10);
}

void client(struct bell *b)
{
	bell_watch(b, relocks, sleeps, relocks);
}

static void swing_gently(struct bell *b)
{
}

const struct bell_ops gentle_ops = { .swing = swing_gently };

/* An ops table is no registered callback. */
void swing(struct bell *b)
{
	mutex_lock(&b->lock);
	b->ops->swing(b);
	mutex_unlock(&b->lock);
}
