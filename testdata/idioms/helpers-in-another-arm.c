/* Calls lead to the static functions that only an arm which is not the default one defines. */
#include "kernel.h"

struct slot { spinlock_t lock; int busy; };

#ifndef NO_SLOTS
static void slot_nap(void);

static void slot_wait(struct slot *slot)
{
	slot->busy = 2;
	spin_unlock(&slot->lock);
	slot_nap();
}

static void slot_nap(void)
{
	msleep(1);
}

void slot_claim(struct slot *slot)
{
	spin_lock(&slot->lock);
	if (slot->busy) {
		slot_wait(slot);
		return;
	}
	slot->busy = 1;
	spin_unlock(&slot->lock);
}

void slot_doze(struct slot *slot)
{
	spin_lock(&slot->lock);
	slot_nap(); /* expect: sleep-in-atomic */
	spin_unlock(&slot->lock);
}
#endif
