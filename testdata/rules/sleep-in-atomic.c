/* Sleeping in each kind of atomic section, directly and through calls with constant arguments. */
#include "kernel.h"

struct ring { spinlock_t lock; raw_spinlock_t raw; raw_spinlock_t inner; struct mutex big; struct xarray slots; void *page; };

void allocates(struct ring *r)
{
	spin_lock(&r->lock);
	r->page = kmalloc(64, GFP_KERNEL);	/* expect: sleep-in-atomic */
	r->page = kmalloc(64, GFP_ATOMIC);
	spin_unlock(&r->lock);
}

static void *grow(gfp_t flags)
{
	return kzalloc(64, flags);
}

static void settle(bool can_sleep)
{
	if (can_sleep)
		msleep(1);
	else
		udelay(1000);
}

void through_calls(struct ring *r)
{
	guard(spinlock)(&r->lock);
	r->page = grow(GFP_KERNEL);	/* expect: sleep-in-atomic */
	settle(true);	/* expect: sleep-in-atomic */
}

void through_calls_fixed(struct ring *r)
{
	guard(spinlock)(&r->lock);
	r->page = grow(GFP_ATOMIC);
	settle(false);
}

void in_a_reader(struct ring *r)
{
	rcu_read_lock();
	mutex_lock(&r->big);	/* expect: sleep-in-atomic */
	mutex_unlock(&r->big);
	rcu_read_unlock();
}

void with_interrupts_off(void __user *to, struct ring *r)
{
	unsigned long flags;

	local_irq_save(flags);
	copy_to_user(to, r, 8);	/* expect: sleep-in-atomic */
	local_irq_restore(flags);
	copy_to_user(to, r, 8);
}

static void pause_unlocked(struct ring *r)
{
	spin_unlock(&r->lock);
	msleep(1);
	spin_lock(&r->lock);
}

void the_callee_drops_it(struct ring *r)
{
	guard(spinlock)(&r->lock);
	pause_unlocked(r);
	cond_resched_lock(&r->lock);
}

void the_array_drops_its_own(struct ring *r)
{
	xa_lock(&r->slots);
	__xa_insert(&r->slots, 0, r, GFP_KERNEL);
	xa_unlock(&r->slots);
}

void but_not_another(struct ring *r)
{
	guard(spinlock)(&r->lock);
	xa_lock(&r->slots);
	__xa_insert(&r->slots, 0, r, GFP_KERNEL);	/* expect: sleep-in-atomic */
	xa_unlock(&r->slots);
}

void inside_a_raw_lock(struct ring *r)
{
	guard(raw_spinlock)(&r->raw);
	spin_lock(&r->lock);	/* expect: sleep-in-atomic */
	spin_unlock(&r->lock);
}

void inside_a_raw_lock_fixed(struct ring *r)
{
	guard(raw_spinlock)(&r->raw);
	guard(raw_spinlock)(&r->inner);
}
