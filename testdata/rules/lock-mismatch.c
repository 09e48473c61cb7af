/* Unlocks of another flavour or mode, lost flags, and ignored results. */
#include "kernel.h"

struct fan { spinlock_t lock; spinlock_t inner; struct rw_semaphore sem; struct mutex big; int speed; };

void wrong_mode(struct fan *f)
{
	down_read(&f->sem);
	up_write(&f->sem);	/* expect: lock-mismatch */
}

void wrong_mode_after_a_downgrade(struct fan *f)
{
	down_write(&f->sem);
	downgrade_write(&f->sem);
	up_write(&f->sem);	/* expect: lock-mismatch */
}

void right_mode_after_a_downgrade(struct fan *f)
{
	down_write(&f->sem);
	downgrade_write(&f->sem);
	up_read(&f->sem);
}

void leaves_bottom_halves_off(struct fan *f)
{
	spin_lock_bh(&f->lock);
	spin_unlock(&f->lock);
}	/* expect: lock-mismatch */

void enables_interrupts(struct fan *f)
{
	spin_lock(&f->inner);
	spin_unlock_irq(&f->inner);	/* expect: lock-mismatch */
}

void in_two_steps(struct fan *f)
{
	unsigned long flags;

	spin_lock_irqsave(&f->lock, flags);
	spin_unlock(&f->lock);
	local_irq_restore(flags);
}

void one_flags_word(struct fan *f)
{
	unsigned long flags;

	spin_lock_irqsave(&f->lock, flags);
	spin_lock_irqsave(&f->inner, flags);	/* expect: lock-mismatch */
	spin_unlock_irqrestore(&f->inner, flags);
	spin_unlock_irqrestore(&f->lock, flags);
}

void two_flags_words(struct fan *f)
{
	unsigned long flags, inner_flags;

	spin_lock_irqsave(&f->lock, flags);
	spin_lock_irqsave(&f->inner, inner_flags);
	spin_unlock_irqrestore(&f->inner, inner_flags);
	spin_unlock_irqrestore(&f->lock, flags);
}

void ignores_a_trylock(struct fan *f)
{
	mutex_trylock(&f->big);	/* expect: lock-mismatch */
	mutex_unlock(&f->big);
}

void ignores_a_signal(struct fan *f)
{
	mutex_lock_interruptible(&f->big);	/* expect: lock-mismatch */
	mutex_unlock(&f->big);
}

void heeds_a_trylock(struct fan *f)
{
	if (mutex_trylock(&f->big))
		mutex_unlock(&f->big);
}
