/* Sleeps that depend on what the caller has declared, or that have one cause. */
#include "kernel.h"

bool early_boot_irqs_disabled;

void hut_boot(void)
{
	local_irq_disable();
	early_boot_irqs_disabled = true;
	kfree(kmalloc(8, GFP_KERNEL));
	early_boot_irqs_disabled = false;
	local_irq_enable();
}

void hut_wake(void)
{
	local_irq_disable();
	kfree(kmalloc(8, GFP_KERNEL)); /* expect: sleep-in-atomic */
	local_irq_enable();
}

/* One provider sleeps where the others do not. It is reported once, however many calls there are. */
struct pin_ops { void (*set)(int level); };
static DEFINE_SPINLOCK(pin_lock);

static void direct_set(int level)
{
	udelay(level);
}

static void remote_set(int level)
{
	msleep(level);
}

const struct pin_ops direct_ops = { .set = direct_set }, remote_ops = { .set = remote_set };

void pin_pulse(const struct pin_ops *ops)
{
	spin_lock(&pin_lock);
	ops->set(1); /* expect: sleep-in-atomic */
	ops->set(0);
	spin_unlock(&pin_lock);
}
