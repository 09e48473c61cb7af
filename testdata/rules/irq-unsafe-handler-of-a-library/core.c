#include "siren.h"

irqreturn_t siren_interrupt(int irq, void *data)
{
	struct siren *siren = data;

	spin_lock(&siren->lock);
	siren->blasts++;
	spin_unlock(&siren->lock);
	return IRQ_HANDLED;
}

void siren_reset(struct siren *siren)
{
	spin_lock_init(&siren->lock);
}
