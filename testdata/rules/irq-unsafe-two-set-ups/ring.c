#include "ring.h"

void ring_rewind(struct ring *ring)
{
	msleep(1);
	spin_lock(&ring->lock); /* expect: irq-unsafe */
	ring->head = 0;
	spin_unlock(&ring->lock);
}
