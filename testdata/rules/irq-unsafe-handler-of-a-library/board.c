/* Two files initialise the lock, but this one gives its own object to the other's handler. */
#include "siren.h"

static void board_hush(struct work_struct *work)
{
	struct siren *siren = container_of(work, struct siren, hush);

	spin_lock(&siren->lock); /* expect: irq-unsafe */
	siren->blasts = 0;
	spin_unlock(&siren->lock);
}

int board_probe(struct siren *siren, int irq)
{
	spin_lock_init(&siren->lock);
	INIT_WORK(&siren->hush, board_hush);
	return request_irq(irq, siren_interrupt, 0, "siren", siren);
}
