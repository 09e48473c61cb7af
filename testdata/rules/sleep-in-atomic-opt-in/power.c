/* The framework sleeps, unless a device's driver has asked it not to. */
#include "include/linux/kernel.h"
#include "include/linux/power.h"

void power_allow_atomic(struct dev_pm_info *power)
{
	power->irq_safe = 1;
}

void power_up(struct dev_pm_info *power)
{
	if (power->irq_safe)
		udelay(100);
	else
		msleep(1);
}

/* This sleeps only for a device whose driver has asked for it. */
void power_down(struct dev_pm_info *power)
{
	if (!power->no_callbacks)
		return;
	msleep(1);
}
