/* Code that calls the interrupt handler itself stands in for the interrupt. */
#include "kernel.h"

struct bell { spinlock_t lock; };

static irqreturn_t bell_irq(int irq, void *data)
{
	struct bell *b = data;

	spin_lock(&b->lock);	/* expect-note: irq-unsafe */
	spin_unlock(&b->lock);
	return IRQ_HANDLED;
}

void bell_poll(struct bell *b)
{
	bell_irq(0, b);
	msleep(1);
}

int bell_probe(struct bell *b)
{
	return request_irq(1, bell_irq, 0, "bell", b);
}
