/* Arms that differ in locking, and blocks on one condition. */
/* expect nothing */
#include "kernel.h"

struct dial { struct mutex lock; spinlock_t fast; int value; };

void two_blocks(struct dial *d)
{
#ifdef CONFIG_SMP
	spin_lock(&d->fast);
#endif
	d->value++;
#if defined(CONFIG_SMP)
	spin_unlock(&d->fast);
#endif
}

void either_lock(struct dial *d)
{
#ifdef CONFIG_SLOW
	mutex_lock(&d->lock);
#else
	spin_lock(&d->fast);
#endif
	d->value++;
#ifndef CONFIG_SLOW
	spin_unlock(&d->fast);
#else
	mutex_unlock(&d->lock);
#endif
}

void else_inside_an_arm(struct dial *d)
{
	mutex_lock(&d->lock);
	if (d->value)
		mutex_unlock(&d->lock);
#ifdef CONFIG_WRAP
	else if (d->value++)
		mutex_unlock(&d->lock);
#endif
	else
		mutex_unlock(&d->lock);
}

void braces_in_both_arms(struct dial *d)
{
#ifdef CONFIG_WRAP
	if (d->value > 9) {
#else
	if (d->value > 99) {
#endif
		mutex_lock(&d->lock);
		mutex_unlock(&d->lock);
	}
}
