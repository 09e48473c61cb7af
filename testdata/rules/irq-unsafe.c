/* Locks that are shared with hard and with soft interrupts. */
#include "kernel.h"

struct card {
	spinlock_t hard, soft, both, safe_hard, safe_soft;
	struct timer_list timer;
	struct work_struct work;
};

static irqreturn_t card_irq(int irq, void *data)
{
	struct card *c = data;

	guard(spinlock)(&c->hard);
	guard(spinlock)(&c->both);
	guard(spinlock)(&c->safe_hard);
	return IRQ_HANDLED;
}

static void card_timer(struct timer_list *timer)
{
	struct card *c = container_of(timer, struct card, timer);

	guard(spinlock)(&c->soft);
	guard(spinlock)(&c->safe_soft);
}

static void callers_mask(struct card *c)
{
	spin_lock(&c->safe_hard);
	spin_unlock(&c->safe_hard);
}

static void card_work(struct work_struct *work)
{
	struct card *c = container_of(work, struct card, work);
	unsigned long flags;

	spin_lock(&c->hard);	/* expect: irq-unsafe */
	spin_unlock(&c->hard);
	spin_lock(&c->soft);	/* expect: irq-unsafe */
	spin_unlock(&c->soft);
	spin_lock_bh(&c->both);	/* expect: irq-unsafe */
	spin_unlock_bh(&c->both);

	spin_lock_irq(&c->safe_hard);
	spin_unlock_irq(&c->safe_hard);
	spin_lock_bh(&c->safe_soft);
	spin_unlock_bh(&c->safe_soft);
	local_irq_save(flags);
	callers_mask(c);
	local_irq_restore(flags);
}

int set_up(struct card *c, int irq)
{
	INIT_WORK(&c->work, card_work);
	timer_setup(&c->timer, card_timer, 0);
	return request_irq(irq, card_irq, 0, "card", c);
}
