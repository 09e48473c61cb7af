#include "kernel.h"

struct siren {
	spinlock_t lock;
	struct work_struct hush;
	int blasts;
};

irqreturn_t siren_interrupt(int irq, void *data);
