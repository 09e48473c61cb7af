/* No interrupt takes the lock of these. */
#include "ring.h"

void polled_start(struct ring *ring)
{
	spin_lock_init(&ring->lock);
}

void polled_step(struct ring *ring)
{
	msleep(1);
	spin_lock(&ring->lock);
	ring->head++;
	spin_unlock(&ring->lock);
}
