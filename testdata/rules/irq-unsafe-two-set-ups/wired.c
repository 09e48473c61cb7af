/* These rings are a class of their own to lockdep, and an interrupt takes it. */
#include "ring.h"

static irqreturn_t wired_irq(int irq, void *data)
{
	struct ring *ring = data;

	spin_lock(&ring->lock);
	ring->head++;
	spin_unlock(&ring->lock);
	return IRQ_HANDLED;
}

int wired_start(struct ring *ring)
{
	spin_lock_init(&ring->lock);
	return request_irq(1, wired_irq, 0, "wired", ring);
}

void wired_pause(struct ring *ring)
{
	spin_lock_irq(&ring->lock);
	ring->head = 0;
	spin_unlock_irq(&ring->lock);
}

void wired_reset(struct ring *ring)
{
	ring_rewind(ring);
}
